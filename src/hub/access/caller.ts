import type { HubDb } from '../db/database.js';
import { forbidden, quote } from '../errors.js';

export const PERMISSIONS = ['read', 'create', 'update'] as const;
export type Permission = (typeof PERMISSIONS)[number];

export const ENCLAVE_TYPES = [
  'INTERNAL',
  'OPEN',
  'CLOSED_CONCRETE',
  'COMMUNITY',
  'RESEARCH',
  'OTHER',
] as const;
export type EnclaveType = (typeof ENCLAVE_TYPES)[number];

/** SQL for the type of the enclave `e`. Clients pass on what an OPEN one says, so a source that needs a grant is closed. */
export const TYPE_IN_FORCE = `CASE
  WHEN e.type = 'OPEN' AND NOT e.is_public AND EXISTS (SELECT 1 FROM sources WHERE enclave_id = e.id)
  THEN 'CLOSED_CONCRETE' ELSE e.type END`;

export interface Enclave {
  readonly id: number;
  readonly guid: string;
  readonly name: string;
  readonly type: EnclaveType;
}

export type GrantedEnclave = Enclave & Readonly<Record<Permission, 0 | 1>>;

export interface User {
  readonly id: number;
  readonly email: string;
  readonly companyId: number;
  readonly companyGuid: string;
  /** The built-in bridge has every right on every enclave, and no rate or quota. */
  readonly isBridge: 0 | 1;
}

/** A user, with the rights held at the time of one request. */
export class Caller {
  readonly enclaves: readonly GrantedEnclave[];
  readonly #byId: ReadonlyMap<number, GrantedEnclave>;
  readonly #byGuid: ReadonlyMap<string, GrantedEnclave>;

  constructor(
    db: HubDb,
    readonly user: User,
  ) {
    this.enclaves = db.all<GrantedEnclave>(
      `SELECT e.id, e.guid, e.name, ${TYPE_IN_FORCE} AS type,
         (@isBridge OR e.is_public OR coalesce(g.can_read, 0)) AS "read",
         (@isBridge OR coalesce(g.can_create, 0)) AS "create",
         (@isBridge OR coalesce(g.can_update, 0)) AS "update"
       FROM enclaves e LEFT JOIN grants g ON g.user_id = @id AND g.enclave_id = e.id
       WHERE @isBridge OR e.is_public OR g.user_id IS NOT NULL ORDER BY e.id`,
      { id: user.id, isBridge: user.isBridge },
    );
    this.#byId = new Map(this.enclaves.map((enclave) => [enclave.id, enclave]));
    this.#byGuid = new Map(this.enclaves.map((enclave) => [enclave.guid, enclave]));
  }

  can(permission: Permission, enclaveId: number): boolean {
    return this.#byId.get(enclaveId)?.[permission] === 1;
  }

  /** An enclave that a query scoped to this caller has returned. */
  known(enclaveId: number): GrantedEnclave {
    const enclave = this.#byId.get(enclaveId);
    if (!enclave) throw new Error('a query reached outside the enclaves of its caller');
    return enclave;
  }

  /** An enclave that does not exist is refused in the same words as one that belongs to others. */
  enclave(guid: string, permission?: Permission): GrantedEnclave {
    const enclave = this.#byGuid.get(guid.toLowerCase());
    if (enclave && (!permission || enclave[permission])) return enclave;
    const right = permission ? `${permission.toUpperCase()} permission` : 'permission';
    throw forbidden(`You have no ${right} on enclave ${quote(guid)}.`);
  }

  /** The ids of the named enclaves, or of all readable ones when none is named. */
  scope(guids: readonly string[] = []): number[] {
    if (guids.length > 0) return [...new Set(guids.map((guid) => this.enclave(guid, 'read').id))];
    return this.enclaves.filter((enclave) => enclave.read).map((enclave) => enclave.id);
  }

  /** The part of a scope whose enclaves are of the given types. */
  ofType(scope: readonly number[], ...types: EnclaveType[]): number[] {
    return scope.filter((id) => types.includes(this.known(id).type));
  }
}
