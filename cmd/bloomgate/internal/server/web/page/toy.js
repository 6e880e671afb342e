/** A classic Bloom filter that is small enough to draw. */
export class Toy {
  /**
   * @param {number} size
   * @param {number} hashes
   * @param {boolean} counting
   */
  constructor(size, hashes, counting) {
    /** @type {number[]} */
    this.cells = Array(size).fill(0);
    this.hashes = hashes;
    this.counting = counting;
    /**
     * What a real filter does not know. It tells a true answer from a false one.
     * @type {Set<string>}
     */
    this.members = new Set();
  }

  /**
   * The cells of a key, in order and all different.
   * @param {string} key
   */
  places(key) {
    let hash = 0x811c9dc5;
    for (const byte of new TextEncoder().encode(key)) hash = Math.imul(hash ^ byte, 0x01000193); // FNV-1a
    /** @type {Set<number>} */
    const places = new Set();
    while (places.size < this.hashes) {
      hash = (hash + 0x9e3779b9) | 0;
      let mixed = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
      mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
      places.add(((mixed ^ (mixed >>> 16)) >>> 0) % this.cells.length);
    }
    return [...places].sort((a, b) => a - b);
  }

  /** @param {string} key */
  add(key) {
    const step = this.members.has(key) ? 0 : 1; // one chip, one count
    for (const place of this.places(key)) this.cells[place] = this.counting ? this.cells[place] + step : 1;
    this.members.add(key);
  }

  /** @param {string} key */
  remove(key) {
    for (const place of this.places(key)) this.cells[place] = this.counting ? this.cells[place] - 1 : 0;
    this.members.delete(key);
  }

  /**
   * The cells that say "no" for a key.
   * @param {string} key
   */
  clear(key) {
    return this.places(key).filter((place) => this.cells[place] === 0);
  }

  /**
   * The other members that have a cell in common with a key.
   * @param {string} key
   */
  sharing(key) {
    const own = this.places(key);
    return [...this.members].filter((other) => other !== key && this.places(other).some((place) => own.includes(place)));
  }

  /** The members that test absent. */
  lost() {
    return [...this.members].filter((key) => this.clear(key).length > 0);
  }

  setCells() {
    return this.cells.filter((cell) => cell > 0).length;
  }

  /** The chance that all the cells of a stranger are set. */
  rate() {
    let rate = 1;
    for (let i = 0; i < this.hashes; i++) rate *= Math.max(this.setCells() - i, 0) / (this.cells.length - i);
    return rate;
  }
}
