"""The ``rca-azure`` command."""

import atexit
import gc
import sys


def main() -> None:
    if sys.argv[1:2] == ["guard"]:
        # The hook runs before every tool call, and importing Click alone would use up its time.
        from rca_azure.hosts.guard import OPTIONS, guard

        names, values = sys.argv[2::2], sys.argv[3::2]
        if len(names) == len(values) and OPTIONS.keys() >= set(names):
            sys.exit(guard(**{OPTIONS[name]: value for name, value in zip(names, values, strict=True)}))

    # Collecting during the large imports, and again at exit, finds next to nothing and slows every command.
    gc.set_threshold(200_000, 50, 50)
    atexit.register(gc.freeze)

    from rca_azure.cli.main import cli

    cli(prog_name="rca-azure")


if __name__ == "__main__":
    main()
