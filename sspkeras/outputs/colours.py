"""The colours that the pictures share."""

BLUE, GREEN, GREY, RED, SAND = "#14568c", "#2e8b57", "#555555", "#b2182b", "#cdbb96"
