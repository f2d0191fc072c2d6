from bsmkit.configs.events import EventsConfig
from bsmkit.configs.loading import DEMOS, ConfigLike, load_config, load_study
from bsmkit.configs.monojet import MonojetConfig
from bsmkit.configs.study import Config
from bsmkit.configs.table import TableConfig

__all__ = [
    "DEMOS",
    "Config",
    "ConfigLike",
    "EventsConfig",
    "MonojetConfig",
    "TableConfig",
    "load_config",
    "load_study",
]
