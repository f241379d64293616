import pytest

# ann posts; bo reshares from her, cy and di from bo, and ed from cy. fay's post has one reshare.
EVENTS = """id,user,name,time,root,parent,followers,label
1,u1,ann,2024-03-01 09:00,,,900,news
2,u2,bo,2024-03-01 09:01,1,1,500,
3,u3,cy,2024-03-01 09:02,1,2,40,
4,u4,di,2024-03-01 09:03,1,2,30,
5,u5,ed,2024-03-01 09:04,1,3,20,
6,u6,fay,2024-03-02 09:00,,,100,joke
7,u2,bo,2024-03-02 09:05,6,6,500,
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Commands run on an 80-column terminal, in a folder that holds events.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    (tmp_path / "events.csv").write_text(EVENTS)
    return tmp_path
