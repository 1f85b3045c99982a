"""Did the affected differ from the unaffected?"""
