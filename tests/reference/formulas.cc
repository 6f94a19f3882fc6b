#include "tests/reference/formulas.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace vlxtest::reference {
namespace {

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double LogSigmoid(double x) { return std::min(x, 0.0) - std::log1p(std::exp(-std::abs(x))); }

double LogSoftmax(const double *row, int32_t channels, int32_t channel) {
  const double top = *std::max_element(row, row + channels);
  double sum = 0;
  for (int32_t c = 0; c < channels; c++) sum += std::exp(row[c] - top);
  return row[channel] - top - std::log(sum);
}

void Softmax(double *row, int32_t channels) {
  const double top = *std::max_element(row, row + channels);
  double sum = 0;
  for (int32_t c = 0; c < channels; c++) sum += row[c] = std::exp(row[c] - top);
  for (int32_t c = 0; c < channels; c++) row[c] /= sum;
}

double ActivateOne(vlx_activation activation, double alpha, double x) {
  switch (activation) {
    case VLX_RELU:
      return x < 0 ? 0 : x;
    case VLX_LEAKY_RELU:
      return x < 0 ? alpha * x : x;
    case VLX_ELU:
      return x < 0 ? alpha * std::expm1(x) : x;
    case VLX_GELU:
      return x * std::erfc(-x / std::sqrt(2.0)) / 2;
    case VLX_SILU:
      return x * Sigmoid(x);
    case VLX_SIGMOID:
      return Sigmoid(x);
    case VLX_TANH:
      return std::tanh(x);
    default:
      return x;
  }
}

Matrix Transpose(const Matrix &in) {
  Matrix out = Matrix::Zeros(in.channels, in.rows());
  for (int32_t row = 0; row < in.rows(); row++) {
    for (int32_t c = 0; c < in.channels; c++) out[c][row] = in[row][c];
  }
  return out;
}

double FocalTerm(const Loss &loss, double x, double target) {
  if (target == 1) return -std::pow(Sigmoid(-x), loss.gamma) * LogSigmoid(x);
  return -std::pow(1 - target, loss.beta) * std::pow(Sigmoid(x), loss.gamma) * LogSigmoid(-x);
}

Doubles LossTerms(const Loss &loss, const Matrix &in) {
  Doubles terms;
  for (size_t row = 0; row < loss.labels.size(); row++) {
    if (loss.labels[row] >= 0) terms.push_back(-LogSoftmax(in[row], in.channels, loss.labels[row]));
  }
  for (size_t i = 0; i < loss.targets.size(); i++) {
    const double x = in.values[i];
    const double target = loss.targets[i];
    if (std::isnan(target)) continue;
    terms.push_back(loss.kind == VLX_LOSS_L1 ? std::abs(x - target) : FocalTerm(loss, x, target));
    if (!loss.weights.empty()) terms.back() *= loss.weights[i];
  }
  return terms;
}

}  // namespace

Matrix Activate(vlx_activation activation, double alpha, Matrix in) {
  for (double &x : in.values) x = ActivateOne(activation, alpha, x);
  for (int32_t row = 0; row < in.rows() && activation == VLX_SOFTMAX; row++) {
    Softmax(in[row], in.channels);
  }
  return in;
}

Matrix Combine(vlx_arithmetic arithmetic, Matrix a, const Matrix &b) {
  for (size_t i = 0; i < a.values.size(); i++) {
    if (arithmetic == VLX_ADD) a.values[i] += b.values.at(i);
    if (arithmetic == VLX_SUBTRACT) a.values[i] -= b.values.at(i);
    if (arithmetic == VLX_MULTIPLY) a.values[i] *= b.values.at(i);
  }
  return a;
}

Matrix Slice(const Matrix &in, int32_t first, int32_t count) {
  Matrix out = Matrix::Zeros(in.rows(), count);
  for (int32_t row = 0; row < in.rows(); row++) std::copy_n(in[row] + first, count, out[row]);
  return out;
}

Matrix Concat(const Matrix &a, const Matrix &b) {
  Matrix out = Matrix::Zeros(a.rows(), a.channels + b.channels);
  for (int32_t row = 0; row < a.rows(); row++) {
    std::copy_n(b[row], b.channels, std::copy_n(a[row], a.channels, out[row]));
  }
  return out;
}

Moments MomentsOf(const Matrix &in) {
  const int32_t rows = in.rows();
  Moments moments = {Doubles(in.channels), Doubles(in.channels)};
  for (int32_t c = 0; c < in.channels; c++) {
    for (int32_t row = 0; row < rows; row++) moments.mean[c] += in[row][c] / rows;
    for (int32_t row = 0; row < rows; row++) {
      const double deviation = in[row][c] - moments.mean[c];
      moments.variance[c] += deviation * deviation / rows;
    }
  }
  return moments;
}

Matrix BatchNorm(Matrix in, const Moments &moments, double eps) {
  for (int32_t row = 0; row < in.rows(); row++) {
    for (int32_t c = 0; c < in.channels; c++) {
      in[row][c] = (in[row][c] - moments.mean[c]) / std::sqrt(moments.variance[c] + eps);
    }
  }
  return in;
}

Matrix InstanceNorm(Matrix in, const Coords &coords, double eps) {
  std::map<int32_t, Ints> batches;
  for (int32_t row = 0; row < coords.rows(); row++) batches[coords.row(row)[0]].push_back(row);
  for (const auto &[batch, rows] : batches) {
    Matrix part = Matrix::Zeros(rows.size(), in.channels);
    for (size_t i = 0; i < rows.size(); i++) std::copy_n(in[rows[i]], in.channels, part[i]);
    part = BatchNorm(part, MomentsOf(part), eps);
    for (size_t i = 0; i < rows.size(); i++) std::copy_n(part[i], in.channels, in[rows[i]]);
  }
  return in;
}

Matrix LayerNorm(Matrix in, double eps) {
  if (in.values.empty()) return in;
  const Matrix columns = Transpose(in);
  return Transpose(BatchNorm(columns, MomentsOf(columns), eps));
}

Matrix L2Norm(Matrix in, double eps) {
  for (int32_t row = 0; row < in.rows(); row++) {
    double squares = 0;
    for (int32_t c = 0; c < in.channels; c++) squares += in[row][c] * in[row][c];
    for (int32_t c = 0; c < in.channels; c++) in[row][c] /= std::max(std::sqrt(squares), eps);
  }
  return in;
}

Matrix Affine(Matrix in, const Doubles &weight, const Doubles &bias) {
  for (int32_t row = 0; row < in.rows(); row++) {
    for (size_t c = 0; c < weight.size(); c++) in[row][c] *= weight[c];
    for (size_t c = 0; c < bias.size(); c++) in[row][c] += bias[c];
  }
  return in;
}

double LossOf(const Loss &loss, const Matrix &in) {
  const Doubles terms = LossTerms(loss, in);
  double sum = 0;
  for (const double term : terms) sum += term;
  return loss.scale != 0 || terms.empty() ? sum * loss.scale : sum / terms.size();
}

void AdamW::Step(const vlx_adamw &adamw, int64_t step, const Doubles &gradient) {
  const double rate = adamw.learning_rate;
  const double beta1 = adamw.beta1;
  const double beta2 = adamw.beta2;
  for (size_t i = 0; i < values.size(); i++) {
    first_moment[i] = beta1 * first_moment[i] + (1 - beta1) * gradient[i];
    second_moment[i] = beta2 * second_moment[i] + (1 - beta2) * gradient[i] * gradient[i];
    const double first = first_moment[i] / (1 - std::pow(beta1, step));
    const double second = second_moment[i] / (1 - std::pow(beta2, step));
    values[i] -= rate * adamw.weight_decay * values[i];
    values[i] -= rate * first / (std::sqrt(second) + adamw.eps);
  }
}

}  // namespace vlxtest::reference
