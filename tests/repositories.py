"""Scratch git repositories, in the working folder."""

import subprocess


def git(*words):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    return subprocess.check_output(["git", *identity, *words], text=True).strip()


def commit(subject="change"):
    git("add", "-A")
    git("commit", "-q", "--allow-empty", "-m", subject)
    return git("rev-parse", "HEAD")
