from saliency_bench.cli import main

main()
