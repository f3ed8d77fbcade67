import { harness } from 'lullplane/testing';
import stack from '../lullplane.config.ts';

harness(stack).conforms({ kind: 'PodBudget', metadata: { name: 'team' }, spec: { pods: 5 } });
