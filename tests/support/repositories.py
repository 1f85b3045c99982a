"""Small git repositories for the tests."""

import os
import subprocess


def git(folder, *arguments, at="2026-03-03T13:00:00+01:00"):
    environment = {"PATH": os.environ["PATH"], "GIT_COMMITTER_DATE": at, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=First Committer", "-c", "user.email=first@example.com"]
    done = subprocess.run(
        ["git", "-C", folder, *identity, *arguments], env=environment, capture_output=True, check=True
    )
    return done.stdout.decode().strip()


def commit(folder, message, files, **when):
    for name, text in files.items():
        (folder / name).write_text(text)
    git(folder, "add", ".")
    git(folder, "commit", "-m", message, **when)
