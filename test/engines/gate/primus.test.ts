import { schedulerContract } from "../../runtime/gate/support/contract";
import { fakePrimus } from "../../runtime/gate/support/primus";

// Primus-SaFE cannot run here, so this back end alone meets a fake.
schedulerContract(async () => {
  const primus = await fakePrimus();
  return { ...primus, all: () => primus.workloads.map(({ body }) => body.displayName) };
});
