// Anyone can define a marking under any id, so what one means depends on whose object it is on. Nobody's definition
// loosens another account's objects, and none hides those of an account that defined the marking itself.

import { type MarkingMeaning, meaningOfDefinition, rankOfMeaning } from '../../stix/markings.js';
import { findVersions, readInBatches } from '../../store/ledger/lookup.js';
import { type Claim, findClaims, saveClaims } from '../../store/markings/claims.js';
import { requestReviews } from '../../store/markings/reviews.js';
import type { Scope } from '../scope.js';

type Place = Pick<Scope, 'tx' | 'collection'>;

/** What is known of some markings that are not standard. */
export class Meanings {
  readonly #collection: number;
  readonly #served = new Map<string, MarkingMeaning>();
  readonly #claims = new Map<string, Claim[]>();
  readonly #unsaved = new Map<string, Claim>();

  private constructor(collection: number) {
    this.#collection = collection;
  }

  static async load({ tx, collection }: Place, markings: Iterable<string>): Promise<Meanings> {
    const meanings = new Meanings(collection.key);
    const ids = [...new Set(markings)];
    if (ids.length === 0) return meanings;
    for (const claim of await findClaims(tx, ids)) meanings.#add(claim);
    const heads = [...(await findVersions(tx, collection.key, ids)).values()].flatMap((all) => all.slice(-1));
    for await (const versions of readInBatches(tx, heads)) {
      for (const { id, json } of versions) meanings.serve(id, meaningOfDefinition(JSON.parse(json)));
    }
    return meanings;
  }

  /** Whether the collection serves a definition. */
  isServed(marking: string): boolean {
    return this.#served.has(marking);
  }

  /** What a poller reads in the collection. */
  served(marking: string): MarkingMeaning {
    return this.#served.get(marking);
  }

  /** The most that a poller can learn of a marking. Once its definition is deleted, it may recall a looser one. */
  asTold(marking: string): MarkingMeaning {
    return this.isServed(marking) || this.#here(marking).length === 0 ? this.served(marking) : 'unrestricted';
  }

  serve(marking: string, meaning: MarkingMeaning): void {
    this.#served.set(marking, meaning);
  }

  /** The strictest that anyone has claimed in the collection. */
  claimedHere(marking: string): MarkingMeaning {
    return strictest(this.#here(marking).map(({ meaning }) => meaning));
  }

  /** For an object that arrives now. A sender that never defined the marking may have meant anyone's definition. */
  onArrival(marking: string, account: string): MarkingMeaning {
    const here = this.#here(marking);
    if (here.length === 0 && !this.isServed(marking)) return undefined;
    const others = here.some((claim) => claim.account === account) ? [] : here.map(({ meaning }) => meaning);
    return strictest([...this.#own(marking, account), ...others, ...this.#asServed(marking)]);
  }

  /** For an object that is stored: its owner's word, or else the definition that is served with it. */
  inRetrospect(marking: string, owner: string): MarkingMeaning {
    const isOwnHere = this.#here(marking).some((claim) => claim.account === owner);
    return strictest([...this.#own(marking, owner), ...(isOwnHere ? [] : this.#asServed(marking))]);
  }

  /** Notes an account's definition, unless it has given one as strict in this collection. */
  claim(marking: string, account: string, meaning: MarkingMeaning): void {
    const earlier = this.#here(marking).find((claim) => claim.account === account);
    if (earlier && rankOfMeaning(earlier.meaning) >= rankOfMeaning(meaning)) return;
    const claim = { marking, collection: this.#collection, account, meaning };
    if (earlier) Object.assign(earlier, claim);
    else this.#add(claim);
    this.#unsaved.set(`${marking} ${account}`, claim);
  }

  /** Stores the new claims, and asks for a review of what is already stored under those that restrict. */
  async save(tx: Scope['tx']): Promise<void> {
    const claims = [...this.#unsaved.values()];
    this.#unsaved.clear();
    await saveClaims(tx, claims);
    await requestReviews(
      tx,
      claims.filter(({ meaning }) => rankOfMeaning(meaning) > 0).map(({ marking }) => marking),
    );
  }

  #add(claim: Claim): void {
    this.#claims.set(claim.marking, [...(this.#claims.get(claim.marking) ?? []), claim]);
  }

  #here(marking: string): Claim[] {
    return (this.#claims.get(marking) ?? []).filter(({ collection }) => collection === this.#collection);
  }

  #own(marking: string, account: string): MarkingMeaning[] {
    const claims = this.#claims.get(marking) ?? [];
    return claims.filter((claim) => claim.account === account).map(({ meaning }) => meaning);
  }

  #asServed(marking: string): MarkingMeaning[] {
    return this.isServed(marking) ? [this.served(marking)] : [];
  }
}

function strictest(meanings: readonly MarkingMeaning[]): MarkingMeaning {
  let found: MarkingMeaning = 'unrestricted';
  for (const meaning of meanings) if (rankOfMeaning(meaning) > rankOfMeaning(found)) found = meaning;
  return found;
}
