export { planSearch as inquiryOf, rowsOfIds } from "./plan.js";
