import { isolateProcess } from '../../infra/testing/isolation.ts';

isolateProcess();
