"""What import-linter's contracts cannot say about the package's imports."""

import grimp


def test_no_module_is_in_an_import_cycle_with_its_own_package():
    graph = grimp.build_graph("saliency_bench", cache_dir=None)
    cycles = [
        (importer, package)
        for package in graph.modules
        for importer in graph.find_modules_that_directly_import(package)
        if importer.startswith(f"{package}.") and graph.chain_exists(package, importer)
    ]
    assert cycles == []
