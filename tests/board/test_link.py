import zlib

from hypothesis import given, settings
from hypothesis import strategies as st

from alignpool.spec import link

awkward_bytes = st.sampled_from([link.FLAG, link.ESCAPE, link.FLAG ^ 0x20, link.ESCAPE ^ 0x20, 0, 0xFF])
contents = st.lists(awkward_bytes, min_size=link.HEADER_BYTES, max_size=40).map(bytes)
quick = settings(derandomize=True, max_examples=50, deadline=None)


def test_a_frame_is_laid_out_as_documented():
    header = link.Header(address=0x017E02, last=0x103, write=True, tag=0x7D0605).to_bytes()
    assert header == bytes.fromhex("027e01 0321 05067d")
    assert zlib.crc32(header + b"\x09") == 0x7D79F3BB
    assert link.encode(header + b"\x09") == bytes.fromhex("7e 027d5e01 0321 05067d5d 09 bbf3797d5d 7e")


@quick
@given(contents)
def test_a_frame_has_flags_only_at_its_ends_and_decodes(content):
    before, body, after = link.encode(content).split(bytes([link.FLAG]))
    assert (before, link.decode(body), after) == (b"", content, b"")


@quick
@given(contents)
def test_a_lost_or_changed_byte_never_gives_other_content(content):
    body = link.encode(content)[1:-1]
    for at, byte in enumerate(body):
        for damage in [b"", *(bytes([byte ^ 1 << bit]) for bit in range(8))]:
            assert link.decode(body[:at] + damage + body[at + 1 :]) in (None, content)


def test_the_zeros_of_a_line_break_are_no_frame():
    assert [link.decode(bytes(size)) for size in range(40)] == [None] * 40
