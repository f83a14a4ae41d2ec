"""Colours and type for the widgets, in light and dark."""

from typing import Any


def _theme(primary: str, background: str, text: str, muted: str) -> dict[str, Any]:
    return {
        "palette": {
            "primary": {"main": primary},
            "background": {"default": background, "paper": background},
            "text": {"primary": text, "secondary": muted},
        },
        "shape": {"borderRadius": 6},
        "typography": {"fontSize": 13, "button": {"textTransform": "none", "fontSize": "13px"}},
    }


THEME = {
    "light": _theme("#24608f", "#ffffff", "#1b2430", "#55616e"),
    "dark": _theme("#86bde6", "#14181e", "#e6eaee", "#a3aeb9"),
}

# Plots in a notebook are light whatever its theme, so the view round them is too.
_LIGHT = THEME["light"]["palette"]
NOTEBOOK_STYLES = {
    "background": _LIGHT["background"]["paper"],
    "color": _LIGHT["text"]["primary"],
    "color-scheme": "light",
    "padding": "16px",
}
