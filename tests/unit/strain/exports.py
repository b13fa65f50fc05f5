"""Triangular strain curves, whose integrals have a closed form, in each file format."""

import numpy as np

from privacy import PATIENT

DEPTHS = np.array([10, 12, 20, 16, 8, 14.0])
PEAKS = np.array([0.2, 0.26, 0.34, 0.4, 0.5, 0.56])
ONSET, AVC, CYCLE = 0.1, 0.38, 0.9
TIME = np.round(np.arange(0, 1.21, 0.02), 2)
COLOURS = ["YELLOW", "CYAN", "GREEN", "MAGENTA", "BLUE", "RED"]
WALLS = {
    "4ch": ("Septal", "Lateral"),
    "2ch": ("Inferior", "Anterior"),
    "3ch": ("Posterior", "Anteroseptal"),
}
NAMES = {
    view: [f"{level} {first}" for level in ("Basal", "Mid", "Apical")]
    + [f"{level} {second}" for level in ("Apical", "Mid", "Basal")]
    for view, (first, second) in WALLS.items()
}
INSIDE = (TIME >= ONSET) & (TIME <= ONSET + CYCLE)


def triangles(depths=DEPTHS, peaks=PEAKS):
    """Outside the cycle they are far deeper than inside, which must not matter."""
    corners = zip(depths, peaks, strict=True)
    curves = [np.interp(TIME - ONSET, [0, peak, CYCLE], [0, -depth, 0]) for depth, peak in corners]
    return np.where(INSIDE, curves, -40.0)


def integral(depth, peak, until):
    """Of a triangle's magnitude where that is at least 5, from 0 to `until`."""
    start, end = 5 * peak / depth, CYCLE - 5 * (CYCLE - peak) / depth
    rise, fall = np.clip(until, start, peak), np.clip(until, peak, end)
    falling = ((CYCLE - peak) ** 2 - (CYCLE - fall) ** 2) / (CYCLE - peak)
    return depth / 2 * ((rise**2 - start**2) / peak + falling)


def lines(columns, separator):
    return [separator.join(f"{v:.10g}" for v in row) for row in np.transpose(columns)]


def trace_text(strain=None, names=COLOURS, separator="\t", ecg=True):
    strain = triangles() if strain is None else strain
    columns = [TIME, *strain, np.nanmean(strain, axis=0), *[100 + 50 * np.sin(9 * TIME)] * ecg]
    top = [
        "Local Traces SL in %",
        f"Number of Frames {len(TIME)}",
        "FR= 50 Left Marker Time=0.100000 Right Marker Time=1.000000 ES Time=0.480000",
        separator.join(["Time (s)", *names, "GLOBAL", *["ECG :"] * ecg]),
    ]
    return "\n".join(top + lines(columns, separator)) + "\n"


def table(names, strain, separator=",", scale=1):
    columns = [scale * (TIME[INSIDE] - ONSET), *strain[:, INSIDE]]
    return "\n".join([separator.join(["time", *names]), *lines(columns, separator)]) + "\n"


def workbook(views):
    """As spreadsheets write it, an empty cell is left out and the next one is numbered."""
    sheets = {"General": [["Name", PATIENT], ["AVC", "380", "ms"]]}
    for view, strain in views.items():
        text = table(NAMES[view][::-1], strain[::-1])
        title = {"3ch": "APLAX"}.get(view, view.upper())
        sheets[f"Strain Traces - {title}"] = [line.split(",") for line in text.splitlines()]
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    xml = f'<?xml version="1.0"?>\n<Workbook xmlns="{space}" xmlns:ss="{space}">'
    for name, rows in sheets.items():
        xml += f'<Worksheet ss:Name="{name}"><Table>'
        for row in rows:
            cells = [(index, cell) for index, cell in enumerate(row, 1) if cell != "nan"]
            cells = [
                f'<Cell ss:Index="{index}"><Data>{cell}</Data></Cell>' for index, cell in cells
            ]
            xml += f"<Row>{''.join(cells)}</Row>"
        xml += "</Table></Worksheet>"
    return xml + "</Workbook>"
