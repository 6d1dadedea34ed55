"""`screen`."""

import click

from fvdevice.cli.common import client, command, configuration, emit, key_option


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
    from fvdevice.bridges.screen.view import views

    settings, daemon = configuration().screen, client("screen")
    texts = load_texts(settings.texts)
    with serving(settings.port if port is None else port, texts) as server:
        emit({"url": server.url}, f"The screen is at {server.url}")
        for view in views(daemon, texts):
            server.show(view)
