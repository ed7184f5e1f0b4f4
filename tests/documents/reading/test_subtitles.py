from tests.documents.reading.builders import read


def test_a_subrip_cue_is_one_line():
    cues = "1\n00:00:01,000 --> 00:00:02,500\n<i>We need</i>\n42\n\n"
    cues += "2\n00:00:03,000 --> 00:00:04,000\n{\\an8}a < b\n"
    expected = "[00:00:01,000 --> 00:00:02,500] We need 42\n[00:00:03,000 --> 00:00:04,000] a < b\n"
    for saved in (
        cues,
        cues.replace("\n", "\r\n"),
        cues.replace("\n\n", "\n"),
        cues.replace("\n\n", "\n \n\n"),
    ):
        assert read("A.SRT", saved.encode()).text == expected


def test_webvtt_keeps_speakers_and_notes():
    cues = (
        "WEBVTT\n\nSTYLE\n::cue { color: red }\n\nNOTE recorded on Monday\n\n"
        "a1f3/7-0\n00:01.000 --> 00:02.000 align:start\n<v 王芳>R&amp;D <00:01.500>开始</v>\n"
    )
    assert (
        read("a.vtt", cues.encode()).text
        == "NOTE recorded on Monday\n[00:01.000 --> 00:02.000] 王芳: R&D 开始\n"
    )


def test_lines_outside_any_cue_are_kept():
    assert read("a.srt", b"no cues\nat all").text == "no cues\nat all\n"
