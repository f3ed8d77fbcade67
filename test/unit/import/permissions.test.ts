import { expect, test } from 'vitest';
import { dataImport } from '../../../lib/kinds/import/definition.ts';

test("an account's first node group may create EKS's service-linked role, and no other", () => {
  const needs = dataImport.steps['create-lightning-resources'].iam ?? [];
  expect(needs.filter(({ actions }) => actions.includes('iam:CreateServiceLinkedRole'))).toMatchObject([
    { resources: [expect.stringContaining(':role/aws-service-role/eks-nodegroup.amazonaws.com/')] },
  ]);
});
