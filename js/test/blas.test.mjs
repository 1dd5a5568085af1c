import assert from "node:assert/strict";
import { after, describe, it } from "node:test";
import { Blas, Device, DeviceBuffer } from "weft-gpu";
import { assertClose, failure } from "./support.mjs";

const floats = (...values) => Float32Array.from(values);

describe("BLAS", async () => {
  const device = await Device.open();
  const blas = await Blas.create(device);
  after(() => device.dispose());

  it("writes its results back into typed arrays", async () => {
    const [a, b, c] = [floats(1, 2, 3, 4, 5, 6), floats(1, 0, 0, 1, 1, 1), floats(1, 1, 1, 1)];
    await blas.gemm("row-major", "no-trans", "no-trans", 2, 2, 3, 1, a, b, 10, c);
    assertClose(c, [14, 15, 20, 21]);

    await blas.swap(2, { buffer: a, increment: 3 }, { buffer: c, offset: 1 });
    assertClose([...a, ...c], [15, 2, 3, 20, 5, 6, 14, 1, 4, 21]);
  });

  it("gives sums, or leaves them on the device as factors", async () => {
    const x = await DeviceBuffer.create(device, floats(1, -3, 2));
    assert.equal(await blas.dot(3, x, x), 14);
    assert.equal(await blas.iamax(3, x), 1);
    const [sum, y] = [await DeviceBuffer.create(device, 4), await DeviceBuffer.create(device, 12)];
    await Promise.all([blas.dot(3, x, x, sum), blas.axpby(3, { value: 7, over: sum }, x, 0, y)]);
    assertClose(await y.read(Float32Array), [0.5, -1.5, 1]);
  });

  it("keeps its turn among calls that are not awaited", async () => {
    const x = await DeviceBuffer.create(device, floats(1, 2));
    await Promise.all([blas.axpy(2, 1, floats(1, 1), x), blas.scal(2, 10, x)]);
    assertClose(await x.read(Float32Array), [20, 30]);
  });

  it("finds rotations", async () => {
    const { a, c, s } = blas.rotg(3, 4);
    assertClose([a, c, s], [5, 0.6, 0.8]);
    const [x, y] = [floats(3), floats(4)];
    await blas.rotm(1, x, y, blas.rotmg(1, 1, 3, 4).param);
    assertClose(y, [0]);
  });

  it("works on doubles", async () => {
    const doubles = await Blas.create(device, { precision: "double" });
    const x = Float64Array.of(1, 1e-12);
    assertClose(await doubles.asum(2, x), 1 + 1e-12, 1e-14);
    await assert.rejects(doubles.asum(1, Float64Array.of(1e300)), failure("limit", /range/));
    await assert.rejects(blas.asum(2, x), failure("argument", /x must be .* a Float32Array/));
  });

  it("works on complex numbers", async () => {
    const complex = await Blas.create(device, { isComplex: true });
    const [x, c] = [floats(1, 2, 3, -4), floats(1, 1)];
    assert.deepEqual(await complex.dotu(2, x, x), { real: -10, imaginary: -20 });
    assert.deepEqual(await complex.dotc(2, x, x), { real: 30, imaginary: 0 });
    assert.equal(await complex.asum(2, x), 10);
    const i = { real: 0, imaginary: 1 };
    await complex.complexGemm("row-major", "no-trans", "conj-trans", 1, 1, 2, i, x, x, 2, c);
    assertClose(c, [2, 32]);
    assertClose(complex.complexRotg({ real: 0, imaginary: 3 }, { real: 4, imaginary: 0 }).c, 0.6);
    await assert.rejects(complex.dot(2, x, x), failure("argument", /dotu and dotc/));
    await assert.rejects(blas.complexScal(2, i, x), failure("argument", /real numbers/));
  });

  it("multiplies halves in buffers", async () => {
    const twoAndThree = await DeviceBuffer.create(device, Uint32Array.of(0x40404000));
    const c = await DeviceBuffer.create(device, 4);
    const shape = ["row-major", "no-trans", "no-trans", 1, 1, 2];
    await blas.gemmHalves("bf16", "plain", ...shape, 1, twoAndThree, twoAndThree, 0, c, 1);
    assertClose(await c.read(Float32Array), [13]);
  });

  it("refuses an array that is too short, and leaves nothing behind", async () => {
    const before = (await device.usage()).bytes;
    await assert.rejects(blas.scal(3, 2, floats(1, 2)), failure("argument", /scal/));
    assert.equal((await device.usage()).bytes, before);
  });
});
