"""The `refold` command. Each command imports what it needs, so that the others stay quick."""

from refold_client.cli.interrupts import ending_quietly_on_interrupt

with ending_quietly_on_interrupt():
    import click

    from refold_client.cli import cluster, models, results, scan, studies
    from refold_client.cli.common import Commands, shared_options
    from refold_workers.machine import trim_overheads


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="refold")
@shared_options
def main() -> None:
    """Robust features, selection frequencies and leak-free AUCs from one study file.

    Exit status: 0 done; 1 the job failed; 2 bad input; 3 done, but some cases failed.
    """
    trim_overheads()


for _module in (scan, studies, results, models, cluster):
    for _command in vars(_module).values():
        if isinstance(_command, click.Command):
            main.add_command(_command)
