// JPEG and sharded checkpoints as inputs, archives as outputs, and `compare` on archives.

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

constexpr const char* safetensors_words = R"(
import os, struct
def save_safe(path, members, metadata=None):
    header, data = {'__metadata__': metadata} if metadata else {}, b''
    for key, (dtype, x) in members.items():
        header[key] = dict(dtype=dtype, shape=x.shape, data_offsets=[len(data), len(data) + x.nbytes])
        data += x.tobytes()
    text = json.dumps(header).encode()
    open(path, 'wb').write(struct.pack('<Q', len(text)) + text + data)
def load_safe(path):
    raw = open(path, 'rb').read(); start = 8 + struct.unpack('<Q', raw[:8])[0]
    header = json.loads(raw[8:start])
    return header, {k: raw[start:][slice(*v['data_offsets'])] for k, v in header.items() if 'dtype' in v}
)";

TEST_CASE_FIXTURE(TestShell, "a JPEG gives Pillow's pixels, or the cause") {
  expect("cp '" TENSOROP_SOURCE_FOLDER "'/testdata/{photo.jpg,jpeg.npz} .", 0);
  numpy(R"(
def put(name, data): open(name + '.jpg', 'wb').write(data)
for key, data in np.load('jpeg.npz').items():
    if key.endswith('_file'): put(key[:-5], data.tobytes())
photo = open('photo.jpg', 'rb').read(); frame = photo.index(b'\xff\xc0')
def patched(at, new): return photo[:at] + new + photo[at + len(new):]
put('deep', patched(frame + 4, b'\x0c')); put('huge', patched(frame + 5, b'\xf0\0\xf0\0'))
put('tall', patched(frame + 5, b'\0\x80')); put('low', patched(frame + 5, b'\0\x10'))
put('holed', photo[:-400] + photo[-200:]); put('cut', photo[:-200]); put('head', photo[:99])
put('arithmetic', patched(frame, b'\xff\xc9')); put('trailer', photo + b'a video')
put('padded', photo[:-2] + bytes(9000) + photo[-2:]); put('littered', photo[:-2] + bytes(range(99)) + photo[-2:])
exif = b'Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0'
put('turned', photo[:2] + b'\xff\xe1\0' + bytes([len(exif) + 2]) + exif + photo[2:]))");
  expect(
      R"(for k in photo progressive full_chroma grey cmyk ycck; do tensorop compare $k.jpg jpeg.npz:$k; done
            for k in padded littered turned; do tensorop compare $k.jpg jpeg.npz:photo; done
            cat trailer.jpg | tensorop compare - jpeg.npz:photo)",
      0);
  expect("tensorop run copy turned.jpg --then copy -d ref", 0,
         {"asks for a rotation by 90 degrees clockwise"});
  for (const auto& [name, cause] :
       std::initializer_list<std::pair<const char*, const char*>>{{"deep", "12-bit"},
                                                                  {"huge", "claims 61440x61440"},
                                                                  {"tall", "damaged"},
                                                                  {"low", "damaged"},
                                                                  {"holed", "damaged"},
                                                                  {"cut", "cut short"},
                                                                  {"head", "cut short"},
                                                                  {"arithmetic", "arithmetic-coded"}})
    expect(fmt::format("tensorop run copy {}.jpg -d ref -o y.npy", name), 2, {cause});
  expect("test ! -e y.npy", 0);
}

TEST_CASE_FIXTURE(TestShell, "a sharded checkpoint is read from within its folder") {
  numpy(safetensors_words + std::string(R"(
os.mkdir('m'); save_safe('m/1.safetensors', {'a': ('I8', np.int8([1, 2]))}); save_safe('blob', {'b': ('I8', np.int8([7, 8]))})
os.symlink('../blob', 'm/2.safetensors')
def index(name, **shards): json.dump({'weight_map': shards}, open(f'm/{name}.safetensors.index.json', 'w'))
index('m', a='1.safetensors', b='2.safetensors', c='3.safetensors', d='1.safetensors')
index('up', b='../blob'); index('root', b=os.path.abspath('blob')); open('m/no.index.json', 'w').write('[]'))"));
  const std::string index = "m/m.safetensors.index.json";
  expect(fmt::format("tensorop run add {0}:a {0}:b -d ref", index), 0, {"[ 8 10]"});
  const std::string copy = "tensorop run copy -d ref ";
  expect(copy + index + ":c", 2, {"m/3.safetensors is missing"});
  expect(copy + index + ":d", 2, {"m/1.safetensors has no member 'd'"});
  expect(copy + index + ":a -o m/2.safetensors", 2, {"--force"});
  expect(copy + "m/up.safetensors.index.json:b", 2, {"within the index's folder"});
  expect(copy + "m/root.safetensors.index.json:b", 2, {"within the index's folder"});
  expect(copy + "m/no.index.json:b", 2, {"weight_map"});
}

TEST_CASE_FIXTURE(ModelShell, "an archive takes all outputs of an operator, a chain or a model") {
  onnx(
      "chain('m.onnx', [node('Neg', 'x', 'h'), node('Relu', 'h', 'y')]); np.save('x.npy', np.float32([3, -1, "
      "5, 2]))");
  expect(R"(export TENSOROP_DEVICE=ref
tensorop run top_k x.npy -p k=2 -o top.npz; tensorop run top_k x.npy -p k=2 -o top.safetensors
tensorop compare top.npz top.safetensors
tensorop run neg x.npy --then split -p split=1,3 -o parts.npz
tensorop run max_pool [[[1,4,3,2]]] -p kernel_shape=[2] -o pool.npz
tensorop run neg x.npy --then abs -o all.npz:chain
tensorop run m.onnx x.npy -o all.npz:out -o h=all.npz:a/b=c)",
         0);
  numpy(R"(def held(name): return [(k, v.tolist()) for k, v in np.load(name).items()]
assert held('top.npz') == [('values', [5, 3]), ('indices', [2, 0])], held('top.npz')
assert [(k[-2:], v) for k, v in held('parts.npz')] == [('_0', [-3]), ('_1', [1, -5, -2])]
assert [v for k, v in held('pool.npz')] == [[[[4, 4, 3]]], [[[1, 1, 2]]]]
assert dict(held('all.npz')) == {'chain': [3, 1, 5, 2], 'out': [0, 1, 0, 0], 'a/b=c': [-3, 1, -5, -2]})");
  expect("tensorop run neg x.npy -d ref -o y.dat; tensorop compare y.dat [-3,1,-5,-2]", 0,
         {"y.dat gets the bytes of a .npy"});
}

TEST_CASE_FIXTURE(TestShell, "replacing a member keeps the others as they are") {
  numpy(safetensors_words + std::string(R"(
np.savez_compressed('a.npz', first=np.asfortranarray(np.eye(90, 80, 3, '>i2')), x=[0], text=['abc'])
save_safe('a.safetensors', {'odd': ('F8_E4M3', np.uint8([1, 2, 3])), 'x': ('I8', np.int8([0]))}, {'format': 'pt'}))"));
  expect(R"(for a in a.npz a.safetensors; do
              tensorop run neg [1,2] -d ref -o $a:x; tensorop run neg $a:x -d ref -o $a:new; tensorop run neg $a:x -d ref -o $a:new
            done)",
         0);
  numpy(safetensors_words + std::string(R"(
a = np.load('a.npz'); assert a.files == ['first', 'x', 'text', 'new'] and os.path.getsize('a.npz') < 3000
assert (a['first'] == np.eye(90, 80, 3)).all() and a['first'].dtype == '>i2' and a['text'][0] == 'abc'
assert (a['x'].tolist(), a['new'].tolist()) == ([-1, -2], [1, 2])
header, data = load_safe('a.safetensors')
assert data == {'odd': b'\1\2\3', 'x': np.float32([-1, -2]).tobytes(), 'new': np.float32([1, 2]).tobytes()}
assert header['__metadata__'] == {'format': 'pt'} and header['odd']['dtype'] == 'F8_E4M3'
assert header['new']['data_offsets'][0] % 4 == 0)"));

  expect(
      "head -c -1 a.npz >cut.npz; head -c -1 a.safetensors >cut.safetensors; cp a.safetensors other.npz; "
      "md5sum *.* >sums",
      0);
  const std::string top = "tensorop run top_k a.npz:x -p k=1 -d ref ";
  expect(top + "-o a.npz:x", 2, {"--force"});
  expect(top + "-o a.npz", 2, {"--force"});
  expect(top + "-o b.npz: -o i.npy", 2, {"names no member"});
  expect(top + "-o b.npz -o i.npy", 2, {"stands alone"});
  expect(top + "-o b.npz:k -o ./b.npz:k", 2, {"two members named 'k'"});
  expect(top + "-o b.safetensors:__metadata__ -o i.npy", 2, {"cannot have a member"});
  expect(top + "-o cut.npz:k -o i.npy", 2, {"cut short"});
  expect(top + "-o cut.safetensors:k -o i.npy", 2, {"cut short"});
  expect(top + "-o other.npz:k -o i.npy", 2, {"not a .npz file"});
  expect("ulimit -f 8; tensorop run neg rand:f32:9999 -d ref -o a.npz:x", 4, {"a.npz"});
  expect("md5sum -c sums; test $(ls -A | wc -l) = 6", 0);
}

TEST_CASE_FIXTURE(TestShell, "commands that add to one archive at once lose nothing") {
  expect(R"(for a in a.npz a.safetensors; do
              for i in {1..8}; do tensorop run copy rand:i32:99999:$i..$i -d ref -q -o $a:k$i & done
            done; wait
            tensorop compare a.npz a.safetensors)",
         0, {"8 of 8 members agree"});
  numpy("assert {k: set(v) for k, v in np.load('a.npz').items()} == {f'k{i}': {i} for i in range(1, 9)}");
}

TEST_CASE_FIXTURE(TestShell, "compare gives the cosine and the SNR, and can judge by that") {
  expect(R"(tensorop compare [3,4.5] [3,4] --min-snr 19.9 --json >near.json
            tensorop compare [0,nan] [0,nan] --min-snr 999 --json >same.json
            tensorop compare '{"dtype":"f16","shape":[2],"data":[3,4.5]}' [3,4] --min-snr 19.9)",
         0);
  expect("tensorop compare [3,4.5] [3,4] --min-snr 20.1", 1, {"the SNR is 20.00 dB"});
  expect("tensorop compare [3,nan] [3,4] --min-snr -99 --json >nan.json", 1);
  expect("tensorop compare [3,4] [[3,4]] --min-snr -99", 1, {"shapes differ"});
  expect("tensorop compare 1 1 --min-snr nan", 2, {"decibels"});
  numpy(R"(near, same, nan = (json.load(open(f'{name}.json')) for name in ('near', 'same', 'nan'))
assert near['match'] and np.allclose([near['snr_db'], near['cosine']], [20, 27 / 5 / np.hypot(3, 4.5)], 1e-12, 0)
assert (same['snr_db'], same['cosine'], nan['snr_db'], nan['cosine']) == ('inf', 1, '-inf', None))");
}

TEST_CASE_FIXTURE(TestShell, "compare takes two archives or folders member by member") {
  numpy(R"(import os
np.savez('a.npz', l10=[3., 4.5], l9=[3., 4.25], l1=[1.]); np.savez('e.npz', l1=[1.], l9=[3., 4.], l10=[3., 4.], more=[0])
np.savez('p.npz', p=[1]); np.savez('q.npz', q=[1]); np.savez('text.npz', l1=['a'], l9=[1]); os.mkdir('a'); os.mkdir('empty')
for key, x in np.load('a.npz').items(): np.save(f'a/{key}.npy', x))");
  expect("tensorop compare a.npz e.npz --json >archive.json", 1);
  expect("tensorop compare a e.npz --json >folder.json", 1);
  numpy(R"(archive, folder = json.load(open('archive.json')), json.load(open('folder.json'))
assert [(m['name'], m['match']) for m in archive['members']] == [('l10', False), ('l9', False), ('l1', True)]
assert [m['name'] for m in folder['members']] == ['l1', 'l9', 'l10'] and folder['members'][2]['max_abs_error'] == 0.5
assert (archive['match'], archive['first_mismatch'], folder['first_mismatch']) == (False, 'l10', 'l9'))");
  expect("tensorop compare a e.npz --min-snr 10", 1, {"only in expected: more", "3 of 3 members agree"});
  expect("tensorop compare e.npz a --min-snr 10", 1, {"only in actual: more"});
  expect("tensorop compare a e.npz --min-snr 10 --common; tensorop compare a a; tensorop compare p.npz q.npz",
         0);
  expect("tensorop compare a e.npz --min-snr 23 --common", 1, {"first mismatch, l10"});
  expect("tensorop compare a p.npz --common", 1, {"no member is on both sides"});
  expect("tensorop compare a text.npz", 2, {"text.npz:l1"});
  expect("tensorop compare a a/l1.npy", 2, {"a is a folder"});
  expect("tensorop compare a.npz a/l1.npy", 2, {"name one as a.npz:KEY"});
  expect("tensorop compare empty empty", 2, {"no .npy or .pb file"});
  expect("tensorop compare a a.npz --heatmap h.png", 2, {"one pair"});
}

}  // namespace
}  // namespace tensorop
