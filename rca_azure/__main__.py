"""The ``rca-azure`` command."""


def main() -> None:
    from rca_azure.cli.main import cli

    cli(prog_name="rca-azure")


if __name__ == "__main__":
    main()
