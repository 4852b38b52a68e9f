export { loadEncoder, loadVectors } from "./io/encoders/load.js";
export { loadModel, saveModel } from "./io/model-file.js";
export { readDeployed } from "./io/read-deployed.js";
export { readMatrix } from "./io/read-matrix.js";
export { readTable } from "./io/read-table.js";
export { saveCorrectedTable } from "./results/corrected-table.js";
