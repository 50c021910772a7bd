// Reads the protocol's numbers from bytes, and from bits.

const MAX_NUMBER_BITS = 40;
const UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** Some bytes could not be read. */
export class WireError extends Error {
  /** @override */
  name = "WireError";
}

const truncated = () => new WireError("it ends too soon");
export const oversized = () => new WireError("it is longer than the limit");
export const unknownKind = () => new WireError("it is of an unknown kind");
/** @param {string} field */
export const outOfRange = (field) => new WireError(`its ${field} is out of range`);

/** @param {number} number */
export function finite(number) {
  if (!Number.isFinite(number)) throw outOfRange("number");
  return number;
}

/** Little-endian fields, for everything that is not a snapshot. */
export class ByteReader {
  #data;
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#data = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  get isAtEnd() {
    return this.bytesLeft === 0;
  }

  get bytesLeft() {
    return this.#data.byteLength - this.#at;
  }

  /** @param {number} count */
  #advance(count) {
    if (this.#at + count > this.#data.byteLength) throw truncated();
    return (this.#at += count) - count;
  }

  /** @param {number} count */
  bytes(count) {
    return new Uint8Array(this.#data.buffer, this.#data.byteOffset + this.#advance(count), count);
  }

  u8 = () => this.#data.getUint8(this.#advance(1));
  u16 = () => this.#data.getUint16(this.#advance(2), true);
  u32 = () => this.#data.getUint32(this.#advance(4), true);
  u64 = () => this.#data.getBigUint64(this.#advance(8), true);
  f32 = () => finite(this.#data.getFloat32(this.#advance(4), true));

  text() {
    const bytes = this.bytes(this.u16());
    try {
      return UTF8.decode(bytes);
    } catch {
      throw outOfRange("text");
    }
  }

  texts() {
    return Array.from({ length: this.u16() }, () => this.text());
  }
}

/** Least significant bit first. Values pass 32 bits, so it multiplies where one would shift. */
export class BitReader {
  #bytes;
  #atBit = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  get isAtEnd() {
    return this.#atBit === this.#bytes.length * 8;
  }

  /** @param {number} count At most 53. */
  bits(count) {
    if (this.#atBit + count > this.#bytes.length * 8) throw truncated();
    let value = 0;
    for (let done = 0; done < count;) {
      const skipped = this.#atBit & 7;
      const taken = Math.min(8 - skipped, count - done);
      value += (this.#bytes[this.#atBit >> 3] >> skipped & (1 << taken) - 1) * 2 ** done;
      this.#atBit += taken;
      done += taken;
    }
    return value;
  }

  flag() {
    return this.bits(1) === 1;
  }

  /**
   * @param {number} order
   * @param {string} field
   * @param {number} fitsBits
   */
  number(order, field, fitsBits = 53) {
    let zeros = 0;
    while (!this.flag() && zeros <= MAX_NUMBER_BITS) zeros++;
    if (zeros + order > MAX_NUMBER_BITS) throw outOfRange(field);
    const value = 2 ** (zeros + order) + this.bits(zeros + order) - 2 ** order;
    if (value >= 2 ** fitsBits) throw outOfRange(field);
    return value;
  }

  /**
   * @param {number} order
   * @param {string} field
   */
  signed(order, field) {
    const folded = this.number(order, field);
    return folded % 2 === 0 ? folded / 2 : -(folded + 1) / 2;
  }

  id() {
    const width = this.bits(6) + 1;
    return BigInt(this.bits(Math.min(width, 32))) | BigInt(this.bits(Math.max(width - 32, 0))) << 32n;
  }
}
