"""What an export can be asked for. Nothing here is slow to import."""

from dataclasses import dataclass

from sspkeras_edge.errors import InputError

PRECISIONS = ("float32", "float16", "int8", "int8-full")
METHODS = ("plain", "aware", "pruned", "clustered")
STEPS = 1000


@dataclass(frozen=True)
class Recipe:
    """`method` is how the core is retrained, for `steps` steps, before it is quantised."""

    precision: str = "int8"
    method: str = "plain"
    microcontroller: bool = False
    steps: int = 0

    def __post_init__(self) -> None:
        for name, choices in (("precision", PRECISIONS), ("method", METHODS)):
            if (chosen := getattr(self, name)) not in choices:
                raise InputError(f"the {name} {chosen!r} is not one of {', '.join(choices)}")
        if self.steps < (fewest := 0 if self.method == "plain" else 100):
            raise InputError(f"the method {self.method} needs at least {fewest} steps")
        if self.microcontroller and self.precision not in ("int8-full", "float32"):
            raise InputError(f"a microcontroller takes int8-full or float32, not {self.precision}")
        if self.method != "plain" and not self.precision.startswith("int8"):
            raise InputError(f"the method {self.method} is for int8 or int8-full")
        if self.method == "aware" and self.precision != "int8-full":
            raise InputError("quantisation-aware training is for the precision int8-full")
