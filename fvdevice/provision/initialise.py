"""Makes a new unit: its configuration, its keys and an empty store."""

import json
import re
import secrets
from pathlib import Path

from fvdevice.api.keys import Role
from fvdevice.api.names import clean_name
from fvdevice.config import load_config, shipped
from fvdevice.errors import BadInput
from fvdevice.provision.keys import add_key, create_device_key
from fvdevice.store.store import Store

FIRST_KEYS: dict[str, Role] = {
    "admin": "admin",
    "technician": "technician",
    "door": "door",
    "screen": "screen",
    "osdp": "door",
}


def initialise(
    folder: Path,
    *,
    simulated: bool,
    state_dir: Path | None = None,
    door: str = "front",
    device: str | None = None,
) -> Path:
    """Returns the configuration's path. Never overwrites anything."""
    path = folder / "fvdevice.yaml"
    for taken in (path, folder / "keys", (state_dir or folder / "state") / "store.db"):
        if taken.exists():
            raise BadInput("exists", f"{taken} exists, and is left alone. Choose another folder.")
    settings = {
        "device": clean_name(device or f"scanner-{secrets.token_hex(3)}"),
        "door": clean_name(door),
        "state_dir": str(state_dir or "state"),
    }
    text = (shipped("configs") / ("simulated.yaml" if simulated else "fvdevice.yaml")).read_text()
    for key, value in settings.items():
        line = f"{key}: {json.dumps(value, ensure_ascii=False)}".replace("\\", r"\\")
        text = re.sub(rf"(?m)^{key}: .*", line, text)
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    config = load_config(path)
    config.state_dir.mkdir(0o700, parents=True, exist_ok=True)
    config.keys_dir.mkdir()
    config.keys_dir.chmod(0o755)  # the service reads the list of clients; each secret is 0600
    create_device_key(config.keys_dir)
    for name, role in FIRST_KEYS.items():
        add_key(config.keys_dir, name, role)
    Store.create(config.store_path, config.keys_dir / "store.key").close()
    return path
