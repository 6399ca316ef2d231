"""Plain SGD on MNIST with scikit-learn: ReLU layers, softmax and cross-entropy, in float32."""

import warnings

from mnist_job import read_job
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier


def main() -> None:
    job, inputs, labels = read_job(__doc__)
    model = MLPClassifier(
        job.hidden,
        solver="sgd",
        learning_rate_init=job.lr,
        momentum=0,
        nesterovs_momentum=False,
        alpha=0,
        batch_size=job.batch_size,
        max_iter=job.epochs,
        random_state=0,
    )
    warnings.simplefilter("ignore", ConvergenceWarning)  # it stops after the epochs asked for
    model.fit(inputs, labels)
    print(f"cost {model.loss_:.4f}")


if __name__ == "__main__":
    main()
