"""`deepshelf me`."""

import click

from agent.cli.client import Client, with_client
from agent.cli.terminal import as_typed, json_option, say_json, say_table


@click.command()
@click.option("--timezone", metavar="ZONE", help="Such as Asia/Shanghai.")
@click.option("--email", metavar="ADDRESS", help="Where answers to your mail go.")
@json_option
@with_client
def me(client: Client, timezone: str | None, email: str | None, as_json: bool) -> None:
    """Show or set your time zone and e-mail address; '' clears one."""
    given = {"timezone": timezone, "email": email}
    changes = {name: as_typed(value) for name, value in given.items() if value is not None}
    found = client.call("PATCH", "/me", json=changes)
    if as_json:
        return say_json(found)
    zone = found["timezone"] or f"{found['default_timezone']} (the server's)"
    return say_table([["Name", found["name"]], ["Time zone", zone], ["E-mail", found["email"] or "none"]])
