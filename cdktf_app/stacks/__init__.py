"""The Terraform stacks and their constructs. Only this package imports CDKTF."""

import importlib.util
import json
import os
import sys
from pathlib import Path

# Each provider's __init__ imports all of its 1,400 resources, which takes 25 seconds. Registered
# unexecuted, the package loads only the submodules that are asked for.
for _name in ("cdktf_cdktf_provider_google", "cdktf_cdktf_provider_google_beta"):
    if _name not in sys.modules and (_spec := importlib.util.find_spec(_name)):
        sys.modules[_name] = importlib.util.module_from_spec(_spec)

# The same for their JavaScript. jsii starts Node.js itself, so only a variable can pass it options.
_preload = json.dumps(str(Path(__file__).with_name("lazy_providers.cjs")), ensure_ascii=False)
_options = os.environ.get("NODE_OPTIONS", "")
os.environ["NODE_OPTIONS"] = f"{_options} --require {_preload}"
os.environ.setdefault("JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION", "20")
try:
    importlib.import_module("constructs")  # the first import of a binding starts Node.js
finally:
    os.environ["NODE_OPTIONS"] = _options
