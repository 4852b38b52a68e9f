export { figureOf, type Outcome } from "../task/outcome.js";
