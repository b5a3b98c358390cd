def main() -> None:
    try:
        from sshart.cli.main import run
    except KeyboardInterrupt:  # before the command's own handler exists
        raise SystemExit(130) from None
    run()


if __name__ == "__main__":
    main()
