// One etcd cluster of dm-masters, with its election and its workers.
import { hashOf } from '../../../../lib/api/hash.ts';
import type { Launch } from './launch.ts';

/** etcd's health interval: members connected for less do not count when it is reconfigured. */
const CONNECTED_MS = 5_000;
/** Both the leader's lease and a worker's keep-alive. */
const LEASE_MS = 60_000;

export interface Process {
  launch: Launch;
  /** False once it has stopped, and while its node is down. */
  up: boolean;
  upSince: number;
  downSince: number;
  /** It was stopped with its pod, and so gave up its lease. */
  resigned: boolean;
  evicted: boolean;
}

export interface Member {
  id: string;
  /** Empty until it has started. */
  name: string;
  peerURL: string;
  clientURL?: string;
  process?: Process;
}

const holdsLease = ({ up, resigned, downSince }: Process) => up || (!resigned && Date.now() - downSince < LEASE_MS);
const majority = (count: number) => Math.floor(count / 2) + 1;
const isConnected = ({ process }: Member) => process?.up === true && Date.now() - process.upSince >= CONNECTED_MS;

export class Ensemble {
  readonly members: Member[] = [];
  readonly workers = new Map<string, Process>();
  leader: Process | undefined;
  /** Set to play a scheduler that has stopped, so that only the list of workers fails. */
  schedulerStopped = false;
  #added = 0;

  get hasQuorum(): boolean {
    return this.members.filter(({ process }) => process?.up).length >= majority(this.members.length);
  }

  /** A founder's id depends only on its URL, so a second founding looks like the first. */
  add(peerURL: string): Member {
    const id = BigInt(`0x${hashOf([peerURL, this.#added++])}`) | (1n << 60n);
    const member = { id: id.toString(), name: '', peerURL };
    this.members.push(member);
    return member;
  }

  refuseAddition(): string | undefined {
    if (!this.hasQuorum) return 'context deadline exceeded';
    if (this.members.some(({ name }) => !name)) return 'there is a member that has not joined successfully';
    return this.members.length === 1 || this.members.every(isConnected) ? undefined : 'etcdserver: unhealthy cluster';
  }

  /** `harmful`: the removal was wrong, and not merely early. */
  refuseRemoval(member: Member): { message: string; harmful: boolean } | undefined {
    const others = this.members.filter((other) => other !== member);
    if (others.filter(({ name }) => name).length < majority(others.length))
      return { message: 'etcdserver: re-configuration failed due to not enough started members', harmful: true };
    const active = others.filter((other) => other.process === this.leader || isConnected(other));
    if (!member.process?.up || active.length >= majority(others.length)) return undefined;
    const harmful = others.filter(({ process }) => process?.up).length < majority(others.length);
    return { message: 'etcdserver: unhealthy cluster', harmful };
  }

  remove(member: Member): void {
    this.members.splice(this.members.indexOf(member), 1);
    if (this.leader === member.process) this.leader = undefined;
  }

  elect(): void {
    if (this.leader && (this.leader.evicted || !holdsLease(this.leader))) this.leader = undefined;
    if (this.leader || !this.hasQuorum) return;
    // The highest name wins, which is the hardest case for scaling in and for upgrades.
    this.leader = this.members
      .toSorted((a, b) => a.name.localeCompare(b.name))
      .findLast(({ process }) => process?.up && !process.evicted)?.process;
  }

  stageOf(worker: Process): string {
    return holdsLease(worker) ? 'free' : 'offline';
  }
}
