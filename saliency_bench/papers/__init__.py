"""The experiments of the two papers. They compute; `report` draws."""
