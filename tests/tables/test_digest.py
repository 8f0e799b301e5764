import hashlib
import os

from fedwarren.workers.tables import digest


def test_a_file_is_hashed_once_until_it_changes_even_with_its_size_and_date(tmp_path, monkeypatch):
    monkeypatch.setattr(digest, "SETTLED_SECONDS", -1)
    hashed, hash_file = [], digest._hash
    monkeypatch.setattr(digest, "_hash", lambda path: hashed.append(path) or hash_file(path))
    path, new = tmp_path / "table.csv", tmp_path / "new.csv"
    for content in (b"x\n1\n", b"x\n2\n"):
        new.write_bytes(content)
        os.utime(new, (0, 0))
        new.replace(path)
        found = [digest.start_digest(path, str)() for _ in range(2)]
        assert found == [hashlib.sha256(content).hexdigest()] * 2
    assert len(hashed) == 2
