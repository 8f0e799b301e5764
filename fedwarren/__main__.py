"""The `fedwarren` command. Of the modules in `commands`, it imports only the one asked for."""

import gc
import importlib
import logging
import os
import pkgutil
import sys

INTERRUPTED = 130


def main() -> None:
    # Imports make many objects and no garbage, so collecting meanwhile is wasted.
    gc.disable()
    from fedwarren.jobs.errors import FedwarrenError
    from fedwarren.jobs.terminal import say

    # pika logs every lost connection as several errors, which ours report once.
    logging.getLogger("pika").setLevel(logging.CRITICAL)
    try:
        _run(sys.argv[1:])
    except FedwarrenError as error:
        say(f"Error: {error}")
        sys.exit(error.reason.fault.exit_code)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except OSError as error:
        say(f"Error: {error.strerror or error}: {error.filename or 'the system'}. Check it.")
        sys.exit(1)
    except Exception as error:
        if os.environ.get("FEDWARREN_TRACEBACK"):
            raise
        say(f"Error: unexpected {error!r}. Set FEDWARREN_TRACEBACK=1, and report what it shows.")
        sys.exit(1)
    finally:
        gc.freeze()  # Likewise as the interpreter exits.


def _run(arguments: list[str]) -> None:
    import typer

    from fedwarren import commands

    found = (module.name for module in pkgutil.iter_modules(commands.__path__))
    names = sorted(name for name in found if not name.startswith("_"))
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

    def show_version(is_asked: bool) -> None:
        if is_asked:
            from importlib.metadata import version

            print(f"fedwarren {version('fedwarren')}")
            raise typer.Exit

    @app.callback()
    def _(
        _: bool = typer.Option(False, "--version", callback=show_version, help="Show the version."),
    ) -> None:
        """Exact, private binning and KNN between organisations."""

    for name in [name for name in arguments[:1] if name in names] or names:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(module.command)
    gc.freeze()
    gc.enable()
    typer.main.get_command(app).main(arguments, prog_name="fedwarren")


if __name__ == "__main__":
    main()
