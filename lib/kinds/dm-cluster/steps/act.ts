import {
  type ObjectType,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  StatefulSets,
  timestamp,
} from '../../../kit/index.ts';
import type { Action, Slot } from '../decide/types.ts';
import { DATA_SUB_DIR, FOUNDED, GRANT, LEAVING, MADE_FOR, RETIRED, UNFOUNDED, volumeLabels } from '../names.ts';
import type { LiveSet } from '../render/stateful-set.ts';
import type { DmMaster } from './dm-master.ts';
import type { Context } from './look.ts';

/** Every write names the UID that was observed, so it can never reach a successor of the same name. */
export async function perform(context: Context, dmMaster: DmMaster, action: Action, set?: LiveSet): Promise<void> {
  const { kube, objects, resource, now } = context;
  const { name: cluster, namespace = 'default' } = resource.metadata;
  const podOf = ({ name, pod }: Slot) => pod && { namespace, name, uid: pod.uid };
  const claimOf = ({ claim }: Slot) => claim && { namespace, name: claim.name, uid: claim.uid };
  const annotate = async (type: ObjectType<unknown>, target: ReturnType<typeof podOf>, annotations: object) => {
    if (target) await kube.patch(type, target, { metadata: { uid: target.uid, annotations } });
  };
  const audited = async (reason: string, message: string, act: () => Promise<unknown>) => {
    await context.announce(reason, message);
    await act();
    context.record(reason, message);
  };

  switch (action.do) {
    case 'grant': {
      const { slot, flag } = action;
      const grant = () => annotate(Pods, podOf(slot), { [GRANT]: flag });
      return flag.startsWith('--join')
        ? audited('JoinGranted', `${slot.name} may join`, grant)
        : audited('FoundingGranted', `${slot.name} may start a new cluster`, grant);
    }
    case 'withdrawGrant':
      return annotate(Pods, podOf(action.slot), { [GRANT]: null });
    case 'evictLeader': {
      const { name } = action.slot;
      if (resource.status.master?.evicted?.podName === name) return dmMaster.evict(name);
      return audited('LeaderEvicted', `${name} was told to hand over leadership`, () => dmMaster.evict(name));
    }
    case 'cancelEviction': {
      const { name } = action.slot;
      return audited('EvictionCancelled', `${name} may lead again`, () => dmMaster.cancelEviction(name));
    }
    case 'removeMaster': {
      const { slot, member } = action;
      if (slot.claim?.leaving !== member.id)
        await annotate(PersistentVolumeClaims, claimOf(slot), { [LEAVING]: member.id });
      return audited('MasterRemoved', `removed member ${member.id} (${slot.name})`, () =>
        dmMaster.remove('master', member.name),
      );
    }
    case 'removeWorker':
      return audited('WorkerRemoved', `deregistered ${action.name}`, () => dmMaster.remove('worker', action.name));
    case 'deletePod':
    case 'deleteClaim': {
      const [type, target] =
        action.do === 'deletePod' ? [Pods, podOf(action.slot)] : [PersistentVolumeClaims, claimOf(action.slot)];
      if (!target) return;
      const reason = action.do === 'deletePod' ? 'PodDeleted' : 'ClaimDeleted';
      return audited(reason, `deleted ${target.name}: ${action.why}`, () => kube.delete(type, target));
    }
    case 'retireClaim':
      return annotate(PersistentVolumeClaims, claimOf(action.slot), { [RETIRED]: timestamp(now), [LEAVING]: null });
    case 'reinstateClaim':
      return annotate(PersistentVolumeClaims, claimOf(action.slot), { [RETIRED]: null });
    case 'reuseClaim':
      return annotate(PersistentVolumeClaims, claimOf(action.slot), {
        [MADE_FOR]: resource.metadata.uid,
        [UNFOUNDED]: null,
      });
    case 'markFounded':
      return annotate(PersistentVolumeClaims, claimOf(action.slot), { [FOUNDED]: 'true' });
    case 'markDataSubDir':
      return annotate(PersistentVolumeClaims, claimOf(action.slot), { [DATA_SUB_DIR]: action.path });
    case 'expandClaim': {
      const claim = claimOf(action.slot);
      if (!claim) return;
      const spec = { resources: { requests: { storage: action.size } } };
      return audited('ClaimExpanded', `${claim.name} grows to ${action.size}`, () =>
        kube.patch(PersistentVolumeClaims, claim, { metadata: { uid: claim.uid }, spec }),
      );
    }
    case 'setReclaimPolicy':
      // The labels let one request list all of the cluster's volumes.
      await kube.patch(
        PersistentVolumes,
        { name: action.volume },
        {
          metadata: { labels: volumeLabels(cluster, namespace) },
          spec: { persistentVolumeReclaimPolicy: action.policy },
        },
      );
      return;
    case 'deleteSet':
      if (!set) return;
      return audited(
        'StatefulSetDeleted',
        `deleted ${set.metadata.name}${action.keepPods ? ' to create it anew; its pods keep running' : ' to suspend it'}`,
        () => objects.delete(StatefulSets, set, { propagationPolicy: action.keepPods ? 'Orphan' : 'Foreground' }),
      );
  }
}
