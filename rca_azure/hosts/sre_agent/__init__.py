"""Puts the package into an Azure SRE Agent, checks it there, and takes it out."""
