// A line in; its translation and every head's weights out. Compare inference/translator.py.
/* global read_parameters, Transformer, Tokenizer, BOS, EOS, beam_search, sample, random_numbers,
   length_limit, next_log_p, top_k, apply_switches, record_attention, read_line, joined, normalize */
/* exported Translator */

/** A mistake that the page explains. `reason` names a message in live/text.js. */
const refusal = (reason, ...details) => Object.assign(new Error(reason), { reason, details });

class Translator {
  /** Takes what figures/live.py packed. */
  constructor({ config, parameters, vocabulary, alpha, limit, rules, probe }) {
    Object.assign(this, { config, alpha, limit, rules });
    this.parameters = read_parameters(parameters);
    this.tokenizer = new Tokenizer(vocabulary);
    // Someone may have edited the Python model and not this one. Then the two disagree here.
    const logits = this.model().forward(probe.source, probe.target).at(-1);
    if (!probe.logits.every((x, id) => Math.abs(x - logits[id]) < 0.01)) throw refusal("differs");
  }

  model(switches = {}) {
    return apply_switches(new Transformer(this.config, this.parameters), switches);
  }

  /** The text's token ids. Too many are refused, never cut. */
  encode(text) {
    const ids = this.tokenizer.encode(text);
    if (ids.length > this.limit) throw refusal("tooManyTokens", ids.length, this.limit);
    return ids;
  }

  /** The line's parts, and what the unbroken model writes for each sentence. The last line is kept. */
  read(text, beam, whole) {
    if (/\p{Surrogate}/u.test(text)) throw refusal("notText");
    if (!normalize(text)) throw refusal("blank");
    const key = JSON.stringify([text, beam, whole]);
    if (this.last?.key !== key) {
      const parts = read_line(text, whole ? null : this.rules);
      const sentences = parts.filter((part) => part.pieces);
      const search = (source) => beam_search(this.model(), this.encode(source), beam, this.alpha);
      const found = sentences.map((each) => each.settle(search, (ids) => this.tokenizer.decode(ids)));
      this.last = { key, parts, sentences, found };
    }
    return this.last;
  }

  /** For each word of the source, the number of the written word that looked at it most. */
  partners(text, written) {
    const [model, source, target] = [this.model(), this.encode(text), this.tokenizer.encode(written)];
    const [keys, queries] = [source, target].map((ids) => {
      let word = -1;
      return this.tokenizer.pieces(ids).map((piece) => (word += piece[0] === "▁"));
    });
    if (target.length >= this.config.max_positions) return [...new Set(keys)];
    const heads = record_attention(model);
    model.forward([...source, EOS], [BOS, ...target]);
    const looks = [...new Set(keys)].map(() => queries.map(() => 0));
    for (const [, { weights }] of Object.entries(heads).filter(([name]) => name.startsWith("cross"))) {
      keys.forEach((word, j) => queries.forEach((_, i) => (looks[word][i] += weights[i][j])));
    }
    return looks.map((column) => queries[top_k(column, 1)[0]]);
  }

  /** The line's translation, and a look into its `sentence`th sentence, to which `prefix` belongs. */
  trace({ text, beam = 1, whole = false, sentence = 1, temperature = 0, seed = 1, prefix = [], ...switches }) {
    const { parts, sentences, found } = this.read(text, beam, whole);
    const chosen = Math.min(sentence, sentences.length) - 1;
    const unbroken = !temperature && !prefix.length && !Object.keys(switches).length;
    const ids = unbroken ? found : sentences.map((each, i) => {
      const [model, source] = [this.model(switches), this.encode(each.source)];
      const begun = i === chosen ? prefix.slice(0, length_limit(model, source)) : [];
      return temperature
        ? sample(model, source, temperature, random_numbers(seed), begun)
        : beam_search(model, source, beam, this.alpha, begun);
    });
    const written = new Map(sentences.map((each, i) => [each, this.tokenizer.decode(ids[i])]));
    const texts = parts.map((part) => (part.pieces ? part.restored(written.get(part), this.partners.bind(this)) : part));
    const line = {
      translation: texts.reduce((start, end) => joined(start, end, this.rules)),
      sentences: sentences.map((each) => each.text),
      lost: sentences.flatMap((each) => each.lost(written.get(each))),
    };
    if (!sentences.length) return line;
    const standIns = [...sentences[chosen].stand_ins].filter(([thing, stand_in]) => thing !== stand_in);
    const source = this.encode(sentences[chosen].source);
    return { ...line, chosen, standIns, ...this.record(this.model(switches), source, ids[chosen], temperature) };
  }

  /** One pass over a source and its whole result, as `trace_example` does. */
  record(model, source, ids, temperature) {
    const heads = record_attention(model);
    const logits = model.forward([...source, EOS], [BOS, ...ids.slice(0, -1)]);
    const nextTokens = logits.map((row, step) => {
      const log_p = next_log_p(row, temperature || 1);
      const shown = new Set([...top_k(log_p, 5), ids[step]]);
      return [...shown].map((id) => [this.tokenizer.vocabulary[id], Math.exp(log_p[id]), id]);
    });
    return {
      source: this.tokenizer.pieces([...source, EOS]),
      target: this.tokenizer.pieces(ids),
      cut: ids.at(-1) !== EOS,
      ids,
      heads,
      nextTokens,
    };
  }
}
