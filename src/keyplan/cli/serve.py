"""keyplan serve"""

import gc
from pathlib import Path

import click

from keyplan.cli.options import database_file
from keyplan.db.blocking import Db
from keyplan.engine import Engine
from keyplan.loading import load_tables
from keyplan.server.app import dynamodb_app
from keyplan.server.guard import PRIVATE_NAMES
from keyplan.server.running import LOOPBACK, is_loopback, listen, run


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, metavar="N", help="0 picks a free port."
)
@click.option("--host", default=LOOPBACK, show_default=True, help="The address to listen on; 0.0.0.0 in a container.")
@click.option("--db", type=database_file, metavar="FILE", help="Keep the data in this file, not in memory.")
@click.option("--model", metavar="MODEL", help="Create this model's tables; in memory, with its sample data.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="Also answer to this host name; * is a wildcard.")
@click.option("--cors", multiple=True, metavar="ORIGIN", help="Let pages from this origin call; * is a wildcard.")
def serve(
    port: int, host: str, db: Path | None, model: str | None, allow_host: tuple[str, ...], cors: tuple[str, ...]
) -> None:
    """Serve the DynamoDB protocol to any SDK, in place of DynamoDB Local.

    Example: keyplan serve --model commerce
    """
    tables = load_tables(model) if model else []
    with listen(port, host) as listener, Engine(db) as engine:
        for table in tables:
            served = Db.embedded(table, engine)
            if db is None:
                served.add_samples()
        shared = not is_loopback(listener)
        hosts = [host, *allow_host, *(PRIVATE_NAMES if shared else ())]

        def announce(url: str) -> None:
            click.echo(f"Serving DynamoDB at {url} with data in {db or 'memory'}. Press Ctrl+C to stop.")
            if shared:
                click.echo(f"Listening on {host}: whoever can reach this port can read and change the data.", err=True)

        # A batch of nested items is thousands of objects, none in a cycle, which the default would sweep many times.
        # With sweeps this rare, old garbage must not wait for a hundred of them.
        gc.set_threshold(20_000, 0, 0)
        run(dynamodb_app(engine, hosts=hosts, origins=cors), listener, on_ready=announce)
