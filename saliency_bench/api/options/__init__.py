"""Each option is declared once here, as a keyword in Python and as a flag of the command line."""
