"""`screen`."""

from typing import TYPE_CHECKING

import click

from fvdevice.cli.common import client, command, configuration, emit, key_option, say
from fvdevice.errors import Problem

if TYPE_CHECKING:
    from fvdevice.api.client import Client


@command
@key_option
@click.option(
    "--port", type=click.IntRange(0, 65_535), help="Else the configuration's. 0 picks a free one."
)
def screen(port: int | None) -> None:
    """Serve the page that the kiosk's browser shows.

    It listens on this machine alone, can change nothing, and follows the daemon through
    restarts. For another language, name a file in the configuration's `screen.texts`.

    \b
    Example:
      fvdevice screen &
      chromium --kiosk http://127.0.0.1:7480/
    """
    from fvdevice.bridges.screen.server import serving
    from fvdevice.bridges.screen.texts import load_texts
    from fvdevice.bridges.screen.view import fresh_prompts, view

    settings, daemon = configuration().screen, client("screen")
    texts = load_texts(settings.texts)
    port = settings.port if port is None else port
    with serving(port, texts) as server, daemon.listen("prompts") as feed:
        emit({"url": server.url}, f"The screen is at {server.url}")
        warn_unless_heard(daemon)
        for prompt in fresh_prompts(feed):
            server.show(view(prompt, texts))


def warn_unless_heard(daemon: "Client") -> None:
    """Says why not. A bridge runs on all the same, since the daemon may start after it."""
    from fvdevice.api.requests import Status

    try:
        daemon.request(Status(), patience_s=0.5)
    except Problem as problem:
        say(str(problem))
