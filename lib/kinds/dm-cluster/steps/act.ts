import { timestamp } from '../../../api/values.ts';
import { PersistentVolumeClaims, PersistentVolumes, Pods, StatefulSets } from '../../../kube/builtin.ts';
import type { ObjectType } from '../../../kube/types.ts';
import type { Action, Slot } from '../decide/types.ts';
import { FOUNDED, GRANT, LEAVING, MADE_FOR, RETIRED, UNFOUNDED, volumeLabels } from '../names.ts';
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

  switch (action.do) {
    case 'grant':
      await annotate(Pods, podOf(action.slot), { [GRANT]: action.flag });
      return action.flag.startsWith('--join')
        ? context.record('JoinGranted', `${action.slot.name} may join`)
        : context.record('FoundingGranted', `${action.slot.name} may found the cluster`);
    case 'withdrawGrant':
      return annotate(Pods, podOf(action.slot), { [GRANT]: null });
    case 'evictLeader':
      await dmMaster.evict(action.slot.name);
      if (resource.status.master?.evicted?.podName === action.slot.name) return;
      return context.record('LeaderEvicted', `${action.slot.name} was told to hand over leadership`);
    case 'cancelEviction':
      await dmMaster.cancelEviction(action.slot.name);
      return context.record('EvictionCancelled', `${action.slot.name} may lead again`);
    case 'removeMaster': {
      const { slot, member } = action;
      if (slot.claim?.leaving !== member.id)
        await annotate(PersistentVolumeClaims, claimOf(slot), { [LEAVING]: member.id });
      await dmMaster.remove('master', member.name);
      return context.record('MasterRemoved', `removed member ${member.id} (${slot.name})`);
    }
    case 'removeWorker':
      await dmMaster.remove('worker', action.name);
      return context.record('WorkerRemoved', `deregistered ${action.name}`);
    case 'deletePod':
    case 'deleteClaim': {
      const [type, target] =
        action.do === 'deletePod' ? [Pods, podOf(action.slot)] : [PersistentVolumeClaims, claimOf(action.slot)];
      if (!target) return;
      await kube.delete(type, target);
      return context.record(
        action.do === 'deletePod' ? 'PodDeleted' : 'ClaimDeleted',
        `deleted ${target.name}: ${action.why}`,
      );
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
    case 'expandClaim': {
      const claim = claimOf(action.slot);
      if (!claim) return;
      const spec = { resources: { requests: { storage: action.size } } };
      await kube.patch(PersistentVolumeClaims, claim, { metadata: { uid: claim.uid }, spec });
      return context.record('ClaimExpanded', `${claim.name} grows to ${action.size}`);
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
      await objects.delete(StatefulSets, set, { propagationPolicy: action.keepPods ? 'Orphan' : 'Foreground' });
      return context.record(
        'StatefulSetDeleted',
        `deleted ${set.metadata.name}${action.keepPods ? ' to create it anew; its pods keep running' : ' to suspend it'}`,
      );
  }
}
