"""The colours of pages and charts. Shape or words always repeat what a colour says."""

INK = "#1b2530"
MUTED = "#5a6775"
GREY = "#8a96a3"
RULE = "#dde2e8"
WASH = "#f3f5f8"
SAND = "#f7e8d4"
CREAM = "#fcf6ec"
BLUE = "#1d5c9b"
SKY = "#7fb0dc"
ORANGE = "#c2670f"
GREEN = "#21704e"
AMBER = "#8f5400"
RED = "#ad2a20"

LINES = (BLUE, ORANGE, "#22706a", "#7a4fa0", "#b03a5b", "#6f7416", MUTED)
# Fills for a stack, each with a shade dark enough for its label. The last is for "the rest".
LAYERS = (
    ("#1d4f85", "#1d4f85"),
    (SKY, "#3572a8"),
    ("#2a8077", "#22706a"),
    ("#e2b262", "#8f6410"),
    ("#7a6699", "#6a558b"),
    ("#cf8a72", "#a2533a"),
    ("#c3cad2", MUTED),
)
