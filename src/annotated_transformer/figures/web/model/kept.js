// What is not language comes through whole. Read it beside inference/kept.py, whose patterns it uses.
/* global normalize */
/* exported read_line, joined */

const has_letters = (text) => /\p{L}/u.test(text);
const pattern = (source) => new RegExp(source, "gu");
const matches = (source, text) => [...text.matchAll(pattern(source))];

/** Its pieces, each with its kind, and the `source` that the model is given for them. */
class Sentence {
  constructor(pieces, rules) {
    Object.assign(this, { pieces, rules, text: pieces.map(([, piece]) => piece).join("") });
    this.mask(0);
  }

  mask(attempt) {
    Object.assign(this, { source: "", stand_ins: new Map(), marks: [] });
    const unused = (word) => !this.text.toLowerCase().includes(word.toLowerCase());
    const turned = [...this.rules.numbers.slice(attempt), ...this.rules.numbers.slice(0, attempt)];
    const numbers = turned.map((number) => number.slice(0, 2 + attempt)).filter(unused);
    const names = this.rules.names.filter(unused);
    for (const [kind, piece] of this.pieces) {
      if (kind === "mark") this.marks.push([this.source.length, piece]);
      else if (kind === "language") this.source += piece;
      else {
        const free = kind === "name" && attempt === 0 ? names : numbers;
        const plain = kind === "whole" && (attempt === 0 || this.small(piece));
        const stand_in = plain || attempt === this.rules.attempts - 1 || !free.length ? piece : free.shift();
        if (!this.stand_ins.has(piece)) this.stand_ins.set(piece, stand_in);
        this.source += this.stand_ins.get(piece);
      }
    }
  }

  small(thing) {
    return pattern(this.rules.small).test(thing);
  }

  places(stand_in, text) {
    const escaped = stand_in.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const found = matches(this.rules.alone.replace("{}", () => escaped), text);
    return found.map(({ index }) => [index, index + stand_in.length]);
  }

  /** The things whose stand-ins did not come out as often as they went in. */
  lost(written) {
    const count = (thing) => this.pieces.filter(([kind, piece]) => kind !== "language" && piece === thing).length;
    const differs = ([thing, stand_in]) => this.places(stand_in, written).length !== count(thing);
    return [...this.stand_ins].filter(differs).map(([thing]) => thing);
  }

  /** The ids that `search` finds, from the attempt that lost least. It is left masked in that way. */
  settle(search, decode) {
    let best = { lost: Infinity };
    for (let attempt = 0; attempt < this.rules.attempts && best.lost; attempt++) {
      this.mask(attempt);
      const ids = search(this.source);
      const lost = this.lost(decode(ids)).filter((thing) => !this.small(thing)).length;
      if (lost < best.lost) best = { lost, attempt, ids };
    }
    this.mask(best.attempt);
    return best.ids;
  }

  /** What the model wrote, with everything put back. `align` gives each source word's partner. */
  restored(written, align) {
    const [edits, end] = [[], written.length];
    for (const [thing, stand_in] of this.stand_ins) {
      const places = this.places(stand_in, written);
      if (thing !== stand_in) edits.push(...places.map((place) => [...place, thing]));
      if (!places.length && !this.small(thing)) edits.push([end, end, ` ${thing}`]);
    }
    const inner = this.marks.map(([place]) => place).filter((place) => written && place && place < this.source.length);
    const [all, partners] = [matches("[^ ]+", written), inner.length ? align(this.source, written) : []];
    const words = inner.map((place) => partners[this.source.slice(0, place).split(" ").length - 1]).sort((a, b) => a - b);
    let at = 0;
    for (const [place, mark] of this.marks) {
      if (inner.includes(place)) {
        const { index, 0: word } = all.at(Math.min(words.shift(), all.length - 1));
        const opens = this.source[place - 1] === " " || /^[\p{L}\p{N}]/u.test(this.source.slice(place));
        at = Math.max(at, opens ? index : index + word.replace(/[.,;:!?]+$/, "").length);
      } else if (place) at = end;
      edits.push([at, at, mark]); // never before the last one, so that tags still nest
    }
    edits.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
    return edits.reduceRight((text, [start, end, put]) => text.slice(0, start) + put + text.slice(end), written);
  }
}

/** The line's parts: each a Sentence, or text that goes round the model. With no rules it is whole. */
function read_line(line, rules) {
  if (!rules) return [new Sentence([["language", line]], { names: [], numbers: [], attempts: 1 })];
  line = line.replace(pattern(rules.invisible), "").replace(pattern(rules.line_break), " ").replace(/ +$/, "");
  line = line.replace(/[ﬀ-ﬆ]/g, (letters) => letters.normalize("NFKC"));
  return line.split(pattern(rules.layout)).flatMap((cell, i) => {
    if (i % 2 || !has_letters(cell)) return [cell];
    const sentences = normalize(cell).split(pattern(rules.gap));
    const parts = sentences.flatMap((text) => {
      const halved = sentences.length > 1 && matches(rules.paired, text).length % 2 === 1;
      const found = matches(halved ? rules.quoted_piece : rules.piece, text);
      const pieces = found.map(({ groups }) => Object.entries(groups).find(([, piece]) => piece));
      const words = pieces.some(([kind, piece]) => kind === "language" && has_letters(piece));
      return [words ? new Sentence(pieces, rules) : text, " "];
    });
    return parts.slice(0, -1);
  });
}

/** Chinese and Japanese leave no space between sentences. */
const joined = (start, end, rules) => (end === " " && pattern(rules.wide_stop).test(start) ? start : start + end);
