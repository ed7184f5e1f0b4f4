"""A corpus in a dict, which records what was asked of it."""


class Files(dict):
    def __init__(self, *args):
        super().__init__(*args)
        self.read = []
        self.listings = 0

    def stamp(self):
        return hash(frozenset(self.items()))

    def versions(self):
        self.listings += 1
        return {path: str(hash(text)) for path, text in self.items()}

    def texts(self, paths):
        for path in paths:
            if path in self:
                self.read.append(path)
                yield path, self[path]
