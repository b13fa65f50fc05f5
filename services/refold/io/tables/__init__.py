"""Tables as people save them: CSV, TSV, spreadsheets and Parquet."""

from refold.io.tables.reading import read_table
from refold.io.tables.sources import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, sheet_if_present
from refold.io.tables.table import InputTable

__all__ = ["MAX_CELLS", "MAX_COLUMNS", "MAX_ROWS", "InputTable", "read_table", "sheet_if_present"]
