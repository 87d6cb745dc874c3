// Has the daemon admit the strings of a value, and remembers its answers so that history is scanned only once.

import type { Admission, Admitted, Content, Text } from "../daemon/protocol.ts";
import { explain, Failure, isBadInput } from "../failure.ts";
import { type Session, written } from "../session/session.ts";
import { rebuild } from "./walk.ts";

const BATCH_CHARACTERS = 4_000_000;
const MAX_REMEMBERED_CHARACTERS = 200_000_000;

export interface Options extends Omit<Content, "texts"> {
  /** Scan it whatever was said of the same text before: the policy may have changed. For all that is new. */
  fresh?: boolean;
  /** It will not come again, so it is not worth remembering. */
  transient?: boolean;
  /** It is data through and through, not one of Pi's structures. */
  data?: boolean;
}

export interface Outcome<T> {
  /** With placeholders; and with notices, if the daemon gave no answer. */
  value: T;
  /** If set, the notice that must stand for the whole. */
  withheld?: string | undefined;
  /** There was no answer, as against a denial. */
  failed?: boolean;
}

const idOf = (text: string, key: string) => (key ? `${key}\0${text}` : text);

export class Admitter {
  hold = false;
  readonly #session: Session;
  readonly #remembered = new Map<string, Admitted>();
  #size = 0;
  #refuseImages: boolean | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Never rejects. */
  async admit<T>(value: T, options: Options): Promise<Outcome<T>> {
    const answers = new Map<string, Admitted>();
    try {
      const batches = this.#batchesToScan(value, options);
      if (!batches) return { value };
      for (const texts of batches) {
        const admitted = await this.ask(texts, options);
        this.#take(texts, admitted, answers);
      }
      return this.#apply(value, options, answers);
    } catch (error) {
      return this.#withhold(value, options, error);
    }
  }

  /** For where Pi cannot wait. It costs a process unless every string is remembered. Never throws. */
  admitNow<T>(value: T, options: Options): Outcome<T> {
    const answers = new Map<string, Admitted>();
    try {
      const batches = this.#batchesToScan(value, options);
      if (!batches) return { value };
      for (const texts of batches) {
        const admission = this.#session.admitNow(contentOf(texts, options));
        this.#take(texts, this.#note(admission, texts), answers);
      }
      return this.#apply(value, options, answers);
    } catch (error) {
      return this.#withhold(value, options, error);
    }
  }

  /** Applies only what is remembered. The result is not admitted. */
  recall<T>(value: T, data = false): T {
    const text = (text: string, key: string) => this.#remembered.get(idOf(text, key))?.text ?? text;
    return rebuild(value, { text, image: () => true }, data);
  }

  forget(): void {
    this.#remembered.clear();
    this.#size = 0;
  }

  async ask(texts: Text[], options: Options): Promise<Admitted[]> {
    const admission = await this.#session.request<Admission>("admit", contentOf(texts, options));
    return this.#note(admission, texts);
  }

  #note(admission: Admission, asked: Text[]): Admitted[] {
    if (admission.texts.length !== asked.length) throw new Failure("the daemon's answer is incomplete", "");
    this.hold = admission.hold === true;
    this.#refuseImages = admission.refuseImages === true;
    if (admission.written) written.set(this.#session.id, admission.written);
    return admission.texts;
  }

  /** What must be asked, in batches. Undefined if all of it is known to pass, as a history mostly is. */
  #batchesToScan(value: unknown, { fresh, data }: Options): Text[][] | undefined {
    if (this.#size > MAX_REMEMBERED_CHARACTERS) this.forget();
    const batches: Text[][] = [];
    const seen = new Set<string>();
    let room = 0;
    let passes = true;
    const text = (text: string, key: string) => {
      const id = idOf(text, key);
      const known = fresh ? undefined : this.#remembered.get(id);
      const knownClean = known !== undefined && known.text === undefined && !known.withheld;
      if (!knownClean) passes = false;
      if (known || seen.has(id)) return text;
      seen.add(id);
      if (room < text.length) {
        batches.push([]);
        room = BATCH_CHARACTERS;
      }
      room -= text.length;
      batches.at(-1)?.push({ key, text });
      return text;
    };
    const image = () => {
      passes = false;
      // Any answer says whether images are refused, even one to an empty batch.
      const mustAsk = fresh || this.#refuseImages === undefined;
      if (mustAsk && batches.length === 0) batches.push([]);
      return true;
    };
    rebuild(value, { text, image }, data);
    return passes ? undefined : batches;
  }

  #take(texts: Text[], admitted: Admitted[], answers: Map<string, Admitted>): void {
    for (const [i, { text, key = "" }] of texts.entries()) answers.set(idOf(text, key), admitted[i] as Admitted);
  }

  #apply<T>(value: T, { data, transient }: Options, answers: Map<string, Admitted>): Outcome<T> {
    let withheld: string | undefined;
    const text = (text: string, key: string) => {
      const id = idOf(text, key);
      const admitted = answers.get(id) ?? this.#remembered.get(id);
      if (!admitted) throw new Failure("it changed while it was being scanned", "try again", "input");
      if (!transient && answers.has(id)) this.#remember(id, admitted);
      if (!transient && admitted.text !== undefined) this.#remember(idOf(admitted.text, key), {});
      withheld ??= admitted.withheld;
      return admitted.text ?? text;
    };
    const rebuilt = rebuild(value, { text, image: () => this.#refuseImages === false }, data);
    if (withheld) this.exempt(withheld);
    return { value: rebuilt, withheld };
  }

  #remember(id: string, admitted: Admitted): void {
    if (!this.#remembered.has(id)) this.#size += id.length;
    this.#remembered.set(id, admitted);
  }

  /** Keeps the shape, and of the content only what is known to pass. */
  #withhold<T>(value: T, { data }: Options, error: unknown): Outcome<T> {
    const withheld = this.noticeOf(error);
    const text = (text: string, key: string) => {
      const admitted = this.#remembered.get(idOf(text, key));
      return admitted && !admitted.withheld ? (admitted.text ?? text) : withheld;
    };
    const emptied = (part: unknown) => (typeof part === "object" && part !== null ? {} : part);
    const visitor = { text, image: () => false, data: emptied };
    try {
      return { value: rebuild(data ? (emptied(value) as T) : value, visitor, data), withheld, failed: true };
    } catch {
      return { value: emptied(value) as T, withheld, failed: true };
    }
  }

  noticeOf(error: unknown): string {
    const cause = isBadInput(error) ? `${error.message}.` : explain(error);
    return this.exempt(`[Picket withheld this, since it could not be checked: ${cause}]`);
  }

  /** Lets Picket's own words through, since they are most needed when the daemon cannot be asked. */
  exempt(text: string): string {
    this.#remember(text, {});
    return text;
  }
}

function contentOf(texts: Text[], { route, call, whole, about }: Options): Content {
  return { route, texts, call, whole, about };
}
