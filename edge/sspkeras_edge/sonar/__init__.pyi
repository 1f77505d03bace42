from .sending import Receipt as Receipt
from .sending import Sonar as Sonar
from .sending import Sonars as Sonars
