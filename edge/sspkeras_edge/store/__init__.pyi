from .inbox import Inbox as Inbox
from .install import installed_model as installed_model
