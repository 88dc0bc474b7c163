"""seeds.py TARGET FOLDER writes small valid files for a fuzzer to start from, and the starts of real ones."""

import cmath
import json
import os
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

DATA = os.environ.get("MCDROP_DATA")
POINTS = [cmath.exp(complex(-0.05, 0.7) * n) for n in range(64)]


def real(pattern: str) -> list[bytes]:
    return [path.read_bytes() for path in sorted(Path(DATA).glob(pattern))[:2]] if DATA else []


def safetensors() -> Iterator[bytes]:
    for dtype, size in {"F32": 4, "F64": 8, "F16": 2, "BF16": 2, "I64": 8}.items():
        tensors = {
            "w": {"dtype": dtype, "shape": [2, 3], "data_offsets": [0, 6 * size]},
            "b": {"dtype": dtype, "shape": [], "data_offsets": [6 * size, 7 * size]},
        }
        header = json.dumps({"__metadata__": {"by": "me"}, **tensors}).encode()
        yield struct.pack("<Q", len(header)) + header + bytes(range(7 * size))


def network() -> Iterator[bytes]:
    """For each module of the stored network of all operators, the graph up to that module's last node."""
    file = (Path(__file__).parents[1] / "import/version-2/operators.safetensors").read_bytes()
    graph = json.loads(json.loads(file[8 : 8 + struct.unpack_from("<Q", file)[0]])["__metadata__"]["graph"])
    texts, reference = [json.dumps(node, separators=(",", ":")) for node in graph["nodes"]], r'(?<="node":)\d+'
    for last in {node.get("module"): number for number, node in enumerate(graph["nodes"])}.values():
        needed = {0, last}
        for number in range(last, 0, -1):
            needed.update(map(int, re.findall(reference, texts[number]) if number in needed else []))
        order = sorted(needed)
        nodes = ",".join(texts[number] for number in order)
        inputs, outputs = json.dumps(graph["inputs"]), f'[{{"name":"y","value":{{"node":{last}}}}}]'
        text = f'{{"inputs":{inputs},"nodes":[{nodes}],"outputs":{outputs}}}'
        yield re.sub(reference, lambda found, order=order: str(order.index(int(found[0]))), text).encode()


def npy() -> Iterator[bytes]:
    for version, length in {1: "<H", 2: "<I"}.items():
        for dtype in ("<f4", ">f8", "<f2", "|u1", "|b1", "<i2", ">u4", "<i8", "<c8", ">c16"):
            header = f"{{'descr': '{dtype}', 'fortran_order': {version == 2}, 'shape': (2, 3, 2), }}\n".encode()
            start = b"\x93NUMPY" + bytes([version, 0]) + struct.pack(length, len(header))
            yield start + header + bytes(range(12 * int(dtype[2:])))


def namelists() -> Iterator[bytes]:
    seqpar = " $SEQPAR\n HZPPPM = 123.25, ECHOT = 30, SEQ = 'PRESS', DELTAT = 1e-3\n $END\n"
    numbers = "".join(f"{z.real:13.6E}{z.imag:13.6E}\n" for z in POINTS)
    yield f"{seqpar} $NMID ID='a''b', FMTDAT='(2E13.6)', TRAMP=2., VOLUME=8, BRUKER=T $END\n{numbers}".encode()
    yield ("&nmid fmtdat=(2E15.6) seqacq=F /\n" + "1 2\n" * 512).encode()
    # Creatine's methyl line, 200 Hz from the centre of 256 points at 1 kHz.
    line = [1 / (1 - cmath.exp(complex(-0.03, 2 * cmath.pi * (0.2 - k / 256)))) for k in range(256)]
    spectrum = "".join(f"{z.real:.2f} {z.imag:.2f}\n" for z in line)
    layout = " $BASIS1 FMTBAS = '(6E13.5)', BADELT = 0.001, NDATAB = 256 $END\n"
    yield f"{seqpar}{layout} $BASIS METABO = 'Cr', CONC = 1., ISHIFT = 0 $END\n{spectrum}".encode()
    yield from (file[:3000] for file in real("mrs/*/*.RAW") + real("mrs/basis/*.BASIS"))


def spar() -> Iterator[bytes]:
    fields = "! note\r\nscan_id : PRESS\r\nsamples : 64\r\nrows : 2\r\nnucleus : 1H\r\necho_time : 30,5\r\n"
    yield fields.encode() + b"\0" + bytes(range(256)) * 4
    for file in real("mrs/in-vivo/*.SPAR"):
        yield file.replace(b"2048", b"64") + b"\0" + bytes(range(256)) * 2


def rda() -> Iterator[bytes]:
    end = b">>> End of header <<<\r\n"
    data = b"".join(struct.pack("<2d", z.real, z.imag) for z in POINTS)
    yield b"VectorSize: 64\r\nTE: 30,0\r\nDwellTime: 500\r\nSequenceName: *svs_se\r\nNucleus: 1H\r\n" + end + data
    for file in real("mrs/in-vivo/*.rda"):
        yield file.split(end)[0].replace(b"VectorSize: 1024", b"VectorSize: 64") + end + data


def csa() -> Iterator[bytes]:
    item = struct.pack("<4i", 5, 5, 77, 5) + b"30.5\0\0\0\0"
    tag = b"EchoTime".ljust(64, b"\0") + struct.pack("<i4s3i", 1, b"DS", 3, 2, 77) + 2 * item
    yield struct.pack("<2i", 2, 77) + 2 * tag
    yield b"SV10\4\3\2\1" + struct.pack("<2i", 1, 77) + tag
    for file in real("mrs/in-vivo/*.IMA") + real("mri/formats/dicom/mosaic_sag/*"):
        yield file[file.index(b"SV10") :][:16384]


def dicom() -> Iterator[bytes]:
    """A letter for the byte order, and then a data set."""
    field = struct.pack("<2H2sH", 0x20, 0x13, b"IS", 2) + b"1 "
    item = struct.pack("<2HI", 0xFFFE, 0xE000, len(field)) + field
    yield b"L" + field + struct.pack("<2H2sHI", 0x5200, 0x9229, b"SQ", 0, len(item)) + item
    for file in real("mri/formats/dicom/enhanced_philips/*") + real("mri/formats/dicom/t1_jpeg2000/*"):
        yield b"L" + file[132:16384]


def jmrui() -> Iterator[bytes]:
    header = "jMRUI Data Textfile\nPointsInDataset: 64\nDatasetsInFile: 2\nSamplingInterval: 5E-1\nTypeOfNucleus: 1E0\n"
    signal = "Signal 1 out of 2 in file\n" + "".join(f"{z.real:.2f}\t{z.imag:.2f}\t0\t0\n" for z in POINTS)
    yield f"{header}sig(real)\tsig(imag)\n{signal}{signal}".encode()
    for file in real("mrs/challenge2016/*.txt"):
        yield b"\n".join(file.replace(b"2048", b"64").split(b"\n")[: 22 + 64])


if __name__ == "__main__":
    targets = {
        target.__name__: target for target in (safetensors, network, npy, namelists, spar, rda, csa, dicom, jmrui)
    }
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(targets[sys.argv[1]]()):
        (folder / f"seed-{number}").write_bytes(seed)
